package lifetime

import (
	"runtime"
	"sync/atomic"
	"time"
)

// nurseryTime bounds how long an object stays in the nursery.
const nurseryTime = 2 * time.Millisecond

// nursery holds the latest object that can be recycled, which the collector does not watch yet.
// Most such objects are closed before the next is made. They then never pay for registering a
// cleanup with the collector, or for stopping it.
var nursery struct {
	youngest atomic.Pointer[Object]
	armed    atomic.Bool // a timer will empty it
}

func nurse(o *Object) {
	nursery.youngest.Swap(o).watch()
	if !nursery.armed.Load() && !nursery.armed.Swap(true) {
		time.AfterFunc(nurseryTime, func() {
			nursery.armed.Store(false)
			emptyNursery()
		})
	}
}

func emptyNursery() { nursery.youngest.Swap(nil).watch() }

// watch has the collector close o, which may be nil, once it is unreachable.
func (o *Object) watch() {
	if o == nil || o.Closed() {
		return
	}
	h := o.h
	h.mu.Lock()
	if !o.Closed() {
		h.cleanup = runtime.AddCleanup(o, (*handle).collected, h)
	}
	h.mu.Unlock()
}
