package ir

import "sync"

// Scratch lends the slices that a pass needs only while it runs. Much of the time of lowering would
// otherwise go to the collector.
type Scratch[T any] struct{ pool sync.Pool }

// Take returns n zero values.
func (s *Scratch[T]) Take(n int) []T {
	kept, _ := s.pool.Get().(*[]T)
	if kept == nil || cap(*kept) < n {
		return make([]T, n, n+n/4) // a function tends to grow
	}
	return (*kept)[:n]
}

// Return takes back a slice, whose length must cover all that was stored in it.
func (s *Scratch[T]) Return(list []T) {
	clear(list)
	s.pool.Put(&list)
}
