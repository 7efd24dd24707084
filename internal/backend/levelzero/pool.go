package levelzero

import (
	"sync"

	"github.com/gustgpu/gust/internal/backend"
	ze "github.com/gustgpu/gust/internal/native/levelzeroapi"
)

// poolSize is the number of events in one native pool.
const poolSize = 256

// eventPool hands out unsignalled native events of one kind.
type eventPool struct {
	d            *device
	flags, scope uint32
	free         backend.FreeList[nativeEvent]

	mu    sync.Mutex
	all   []ze.EventHandle
	pools []ze.EventPoolHandle
}

// nativeEvent is an event of a pool. Its methods take nil for no event.
type nativeEvent struct {
	pool   *eventPool
	handle ze.EventHandle
}

func (p *eventPool) get() (*nativeEvent, error) {
	e := p.free.Get()
	if e != nil {
		return e, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	d := p.d
	if len(p.all) == len(p.pools)*poolSize {
		pool, err := d.lib.EventPoolCreate(d.context, &ze.EventPoolDesc{Stype: ze.StructureTypeEventPoolDesc, Flags: p.flags, Count: poolSize}, 1, &d.handle)
		if err != nil {
			return nil, err
		}
		p.pools = append(p.pools, pool)
	}
	desc := ze.EventDesc{Stype: ze.StructureTypeEventDesc, Index: uint32(len(p.all) % poolSize), Signal: p.scope, Wait: ze.EventScopeFlagDevice}
	handle, err := d.lib.EventCreate(p.pools[len(p.pools)-1], &desc)
	if err != nil {
		return nil, err
	}
	p.all = append(p.all, handle)
	return &nativeEvent{p, handle}, nil
}

func (e *nativeEvent) orZero() ze.EventHandle {
	if e == nil {
		return 0
	}
	return e.handle
}

// recycle returns the event to its pool. No command may be left to signal it or to wait for it.
func (e *nativeEvent) recycle() {
	if e != nil && e.pool.d.lib.EventHostReset(e.handle) == nil {
		e.pool.free.Put(e)
	}
}

func (p *eventPool) close() {
	for _, handle := range p.all {
		_ = p.d.lib.EventDestroy(handle)
	}
	for _, pool := range p.pools {
		_ = p.d.lib.EventPoolDestroy(pool)
	}
}
