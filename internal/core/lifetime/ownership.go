package lifetime

// Ownership says what becomes of a native handle when its object is closed. The zero value
// borrows the handle.
type Ownership struct {
	owned   bool
	release func()
}

// Owned has gust destroy the handle.
func Owned() Ownership { return Ownership{owned: true} }

// ReleasedBy has gust call release in place of destroying the handle.
func ReleasedBy(release func()) Ownership { return Ownership{release: release} }

// IsOwned reports whether gust destroys the handle.
func (o Ownership) IsOwned() bool { return o.owned }

// IsBorrowed reports whether the handle may be gone as soon as its object is closed.
func (o Ownership) IsBorrowed() bool { return !o.owned && o.release == nil }

// Spec describes an object whose release calls end, which may be nil, whoever owns the handle.
// The cost is that of destroying the handle.
func (o Ownership) Spec(kind string, cost Cost, end func()) Spec {
	spec := Spec{Kind: kind, Release: func() {
		if end != nil {
			end()
		}
		if o.release != nil {
			o.release()
		}
	}}
	if o.owned {
		spec.Cost = cost
	} else if o.release != nil {
		spec.Cost = Unknown
	}
	return spec
}

// Destroying is [Ownership.Spec] for a function that only an owner may call. A release has
// nobody to report to, and fails only when the device is lost, which every other call
// reports. So the error of destroy is dropped.
func (o Ownership) Destroying(kind string, cost Cost, destroy func() error) Spec {
	return o.Spec(kind, cost, func() {
		if o.owned {
			_ = destroy()
		}
	})
}

// AndThen returns s with a further step in its release.
func (s Spec) AndThen(step func()) Spec {
	release := s.Release
	s.Release = func() {
		release()
		step()
	}
	return s
}
