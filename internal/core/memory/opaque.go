package memory

import "github.com/gustgpu/gust/internal/core/failure"

// Opaque is a [View] of an image, whose addresses are made up. Commands can be ordered
// by it, through [UseOf]. [RegionOf] gives an error, so no such address reaches a device.
type Opaque[T any] struct{ View[T] }

var noAddress = Region{Err: failure.Invalidf("an image has no address; copy it to a buffer, or list it in Queue.Do and reach it there by its Handle")}

func (*Opaque[T]) region() *Region   { return &noAddress }
func (o *Opaque[T]) madeUp() *Region { return &o.r }

// orderedBy returns the region of s, even if s is opaque, and whether it is.
func orderedBy(s Span) (_ Region, opaque bool) {
	if r := Peek(s); r != &noAddress {
		return *r, false
	}
	if r := hide(s).(interface{ madeUp() *Region }).madeUp(); r.Lifetime != nil || r.Err != nil {
		return *r, true
	}
	return nilRegion, true
}
