package kernelcall

import "unsafe"

// Words holds the arguments of one native launch at a time, for a kernel whose parameters all
// have 8 bytes. Nothing checks them. The zero value is empty.
type Words struct {
	values []uint64
	extra  extra
}

// Resize returns the arguments, of which there are n from now on, for the caller to set.
func (w *Words) Resize(n int) []uint64 {
	if n > len(w.values) {
		w.values, w.extra.pointers = make([]uint64, n), make([]unsafe.Pointer, n)
		for i := range n {
			w.extra.pointers[i] = unsafe.Pointer(&w.values[i])
		}
	}
	return w.values[:n]
}

// SetCall makes c a call of k with the arguments. It is fit only for [Frame.Pack], and only until
// they change.
func (w *Words) SetCall(c *Call, k *Kernel) { c.kernel, c.extra = k, &w.extra }
