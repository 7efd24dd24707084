package levelzero

import (
	"sync"

	ze "github.com/gustgpu/gust/internal/native/levelzeroapi"
)

// poolSize is the number of events in one native pool.
const poolSize = 256

// eventPool hands out unsignalled events of one kind.
type eventPool struct {
	d            *device
	flags, scope uint32

	mu    sync.Mutex
	free  []ze.EventHandle
	all   []ze.EventHandle
	pools []ze.EventPoolHandle
}

func (p *eventPool) get() (event ze.EventHandle, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if n := len(p.free); n > 0 {
		event, p.free = p.free[n-1], p.free[:n-1]
		return event, nil
	}
	d := p.d
	if len(p.all) == len(p.pools)*poolSize {
		pool, err := d.lib.EventPoolCreate(d.context, &ze.EventPoolDesc{Stype: ze.StructureTypeEventPoolDesc, Flags: p.flags, Count: poolSize}, 1, &d.handle)
		if err != nil {
			return 0, err
		}
		p.pools = append(p.pools, pool)
	}
	desc := ze.EventDesc{Stype: ze.StructureTypeEventDesc, Index: uint32(len(p.all) % poolSize), Signal: p.scope, Wait: ze.EventScopeFlagDevice}
	if event, err = d.lib.EventCreate(p.pools[len(p.pools)-1], &desc); err != nil {
		return 0, err
	}
	p.all = append(p.all, event)
	return event, nil
}

// put takes back an event, or 0, that no command is left to signal or to wait for.
func (p *eventPool) put(event ze.EventHandle) {
	if event == 0 || p.d.lib.EventHostReset(event) != nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free = append(p.free, event)
}

func (p *eventPool) close() {
	for _, event := range p.all {
		_ = p.d.lib.EventDestroy(event)
	}
	for _, pool := range p.pools {
		_ = p.d.lib.EventPoolDestroy(pool)
	}
}

// maxRelays bounds the relays of lanes that are open.
const maxRelays = 32

// relays are command lists that each signal one proxy at a time, so that no proxy
// waits behind another's event.
type relays struct {
	mu   sync.Mutex
	free []ze.CommandListHandle
	made int
}

// getRelay returns 0 if all are busy, unless the caller insists.
func (d *device) getRelay(insist bool) (list ze.CommandListHandle, err error) {
	r := &d.relays
	r.mu.Lock()
	defer r.mu.Unlock()
	if n := len(r.free); n > 0 {
		list, r.free = r.free[n-1], r.free[:n-1]
	} else if insist || r.made < maxRelays {
		if list, err = d.newList(d.compute, ze.CommandQueuePriorityNormal); err != nil {
			return 0, err
		}
		r.made++
	}
	return list, nil
}

func (d *device) putRelay(list ze.CommandListHandle) {
	if list != 0 {
		d.relays.mu.Lock()
		defer d.relays.mu.Unlock()
		d.relays.free = append(d.relays.free, list)
	}
}
