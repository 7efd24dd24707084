package softgpu

import (
	"cmp"
	"io"
	"os"

	"github.com/gustgpu/gust/cuda/driver"
)

// heapUnit is the least that an allocation takes from a kernel's heap.
const heapUnit = 64

// print serves a kernel's printf. Like one on a GPU, it cannot report a failure.
func (d *Driver) print(text []byte) {
	d.printing.Lock()
	defer d.printing.Unlock()
	w := cmp.Or[io.Writer](d.output, os.Stdout) // looked up late, since a running Example replaces it
	_, _ = w.Write(text)
}

// Malloc implements [machine.Memory]. Each allocation has a region to itself, so
// that an overrun faults.
func (c *gpuContext) Malloc(size uint64) uint64 {
	c.d.mu.Lock()
	defer c.d.mu.Unlock()
	c.heap.limit = min(c.limits[driver.LimitMallocHeapSize], c.device.memory.limit)
	r, err := c.allocate(heapMemory, size, widestAccess)
	if err != nil {
		return 0
	}
	return r.base
}

// Free implements [machine.Memory].
func (c *gpuContext) Free(addr uint64) bool {
	c.d.mu.Lock()
	defer c.d.mu.Unlock()
	r := c.d.memory.at(addr)
	return r != nil && r.kind == heapMemory && r.base == addr && r.ctx == c && c.d.memory.unmap(r)
}
