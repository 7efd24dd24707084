package backend

import "sync"

// FreeList holds things that are costly to make, such as native events, while they are not
// in use. The zero value is empty.
type FreeList[T any] struct {
	mu   sync.Mutex
	free []*T
}

// Get removes the item that was put last and returns it, or nil if the list is empty.
func (l *FreeList[T]) Get() (item *T) {
	l.mu.Lock()
	if last := len(l.free) - 1; last >= 0 {
		item, l.free = l.free[last], l.free[:last]
	}
	l.mu.Unlock()
	return item
}

// Put adds an item.
func (l *FreeList[T]) Put(item *T) {
	l.mu.Lock()
	l.free = append(l.free, item)
	l.mu.Unlock()
}

// Drain empties the list, and passes each item to destroy.
func (l *FreeList[T]) Drain(destroy func(*T)) {
	for item := l.Get(); item != nil; item = l.Get() {
		destroy(item)
	}
}
