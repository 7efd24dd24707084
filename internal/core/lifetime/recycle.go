package lifetime

// Recycler reuses handles in the order of the timeline that made them, so that it need
// not wait for that timeline's work.
type Recycler interface {
	// Recycle gets a closed object that only its [Spec.Origin]'s timeline may still be
	// using. It must not block, and must soon call one of the methods of remains.
	Recycle(remains Remains)
}

// Remains are a closed object that does not yet count as released.
type Remains struct{ h *handle }

// Release releases the object in the usual way, after its work.
func (r Remains) Release() { r.h.retire() }

// Forget counts the object as released, as its handle has found another owner.
func (r Remains) Forget() { r.h.forget() }
