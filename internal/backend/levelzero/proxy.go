package levelzero

import (
	ze "github.com/gustgpu/gust/internal/native/levelzeroapi"
)

// hostVisible returns a native event for e that the host can see. For a private event that
// is a proxy, which the device signals after it. The stream's lock must be held.
func (e *event) hostVisible() (ze.EventHandle, error) {
	s, d := e.stream, e.stream.d
	if e.end.pool != &d.private {
		return e.end.handle, nil
	}
	if e.proxy != nil {
		return e.proxy.handle, nil
	}
	proxy, err := d.visible.get()
	if err != nil {
		return 0, err
	}
	// On the stream itself, the proxy would also wait for whatever was appended after e.
	var via *relay
	if s.closed || e.seq < s.submitted || s.exposed {
		via, err = d.getRelay(s.closed)
	}
	if via != nil {
		err = d.lib.CommandListAppendBarrier(via.list, proxy.handle, 1, &e.end.handle)
	} else if err == nil {
		err = s.barrier(proxy.handle)
	}
	if err != nil {
		proxy.recycle()
		d.putRelay(via)
		return 0, err
	}
	e.proxy, e.proxySeq, e.relay = proxy, e.seq, via
	if via == nil {
		s.submitted++
		e.proxySeq = s.submitted
	}
	return proxy.handle, nil
}

// A relay is a command list that signals one proxy at a time, so that no proxy waits
// behind the event of another.
type relay struct{ list ze.CommandListHandle }

// maxRelays bounds the relays that are made for open streams. A closed stream can take no
// proxy itself, and so always gets a relay.
const maxRelays = 32

// getRelay returns nil if all maxRelays are busy, unless the caller requires one.
func (d *device) getRelay(required bool) (*relay, error) {
	r := d.freeRelays.Get()
	if r != nil {
		return r, nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.relays >= maxRelays && !required {
		return nil, nil
	}
	list, err := d.newList(d.compute, ze.CommandQueuePriorityNormal)
	if err != nil {
		return nil, err
	}
	d.relays++
	return &relay{list}, nil
}

func (d *device) putRelay(r *relay) {
	if r != nil {
		d.freeRelays.Put(r)
	}
}
