package cuda

import "github.com/gustgpu/gust/internal/core/memory"

// Reinterpret returns a view of the bytes of b as elements of type U. Like a view from
// [Buffer.Slice] it shares b's memory and its lifetime, so what fails one fails the other.
//
// U must hold no Go pointers, the bytes of b must be a whole number of elements, and their
// address must be aligned for U. Otherwise the view is empty, and every operation on it fails
// with an error that says why.
func Reinterpret[U, T any](b *Buffer[T]) *Buffer[U] {
	return &Buffer[U]{view: memory.ViewOf[U](memory.Reinterpret[U](memory.RegionOf(b)))}
}

// ReinterpretPinned is [Reinterpret] for pinned memory.
func ReinterpretPinned[U, T any](p *Pinned[T]) *Pinned[U] {
	return &Pinned[U]{view: memory.ViewOf[U](memory.Reinterpret[U](memory.RegionOf(p)))}
}

// ReinterpretManaged is [Reinterpret] for managed memory.
func ReinterpretManaged[U, T any](m *Managed[T]) *Managed[U] {
	return &Managed[U]{view: memory.ViewOf[U](memory.Reinterpret[U](memory.RegionOf(m))), device: valueOf(m).device}
}
