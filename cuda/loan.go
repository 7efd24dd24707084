package cuda

import "github.com/gustgpu/gust/internal/loan"

func init() {
	loan.Of = func(object any) (h loan.Handle) {
		switch o := object.(type) {
		case *Context:
			if o != nil {
				h.Value, h.Life = uintptr(o.core.handle), o.life
			}
		case *Stream:
			if o != nil {
				h.Value, h.Life = uintptr(o.handle), o.life
			}
		case *Event:
			if o != nil {
				h.Value, h.Life = uintptr(o.handle), o.life
			}
		}
		h.Native = h.Life != nil && coreOf(h.Life).lib.Path() != ""
		return h
	}
}
