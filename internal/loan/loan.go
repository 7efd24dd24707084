// Package loan lets gust's other packages keep a handle of package cuda valid
// for the length of a call, without that package exporting a way to do so.
package loan

import "github.com/gustgpu/gust/internal/lifetime"

// Handle is a driver's handle, which is valid while Life is held.
type Handle struct {
	Value  uintptr
	Native bool // it is C's, and not a software driver's
	Life   *lifetime.Object
}

// Of returns the handle of a *cuda.Context, a *cuda.Stream or a *cuda.Event, or
// the zero Handle for a nil one. Package cuda sets it.
var Of func(object any) Handle
