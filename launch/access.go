package launch

import "github.com/gustgpu/gust/internal/core/memory"

// In declares that a kernel or a host task only reads m, and stands in for m among
// its arguments. A queue runs readers side by side, and a reader's failure leaves m
// usable. Undeclared memory counts as both read and written. A stream ignores this.
//
// The arguments of a Go kernel take neither In nor [Out]: its compiler finds those that
// it only reads, and //gust:out in its comment names those that it only writes.
func In(m Memory) Memory {
	d := memory.Declare(m, memory.Read)
	return &d
}

// Out is like [In] for memory of which every element is written, and none read
// first. The command runs even if the last one to write m failed.
func Out(m Memory) Memory {
	d := memory.Declare(m, memory.Overwrite)
	return &d
}
