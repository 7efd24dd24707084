package kernelcall

import (
	"cmp"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
)

// Kernel is a kernel as streams and queues launch it. A Go kernel that no device has
// loaded has only its name, its parameters and Compiled.
type Kernel struct {
	Name     string
	Params   []Param   // what arguments are checked against
	Compiled *Compiled // nil unless it is written in Go
	Prints   bool      // it is written in Go, and its report needs a log

	// Escort is the most operations that its adapter submits beside a launch, which take room in a stream too.
	Escort int

	Limits   Limits
	Handle   uintptr
	Native   NativeKernel
	Lifetime *lifetime.Object // of its module; an adapter leaves it to the scheduler
}

// NativeKernel is the part of a [Kernel] that belongs to its runtime. What the runtime does
// not tell is errors.ErrUnsupported.
type NativeKernel interface {
	Resources() (Resources, error)
	// Occupancy returns how many blocks of that many threads, and with that much dynamic
	// shared memory, one multiprocessor can run at once. The block is within the limits.
	Occupancy(threads, shared int) (blocks int, err error)
}

// Resources are what a kernel takes on its device. A number that is not known is 0.
type Resources struct {
	Registers    int // of each thread
	Local        int // the bytes of each thread's own memory
	StaticShared int // the bytes of each block's shared memory, without the dynamic part
}

// Options change how the blocks of a launch are run.
type Options struct {
	Cooperative bool
	Overlap     bool
	Cluster     [3]int // all 0 for none; otherwise a 0 counts as 1
}

// ClusterSize checks the cluster against a launch, and returns its size.
func (o *Options) ClusterSize(s *Shape) (size [3]uint32, err error) {
	const most = 1 << 16 // far beyond any device's, which the driver knows
	for i, n := range o.Cluster {
		n = cmp.Or(n, 1)
		if n < 0 || n > most || int(s.Grid[i])%n != 0 {
			return size, failure.Invalidf("clusters of %v blocks do not divide the grid of %v; round the grid up", o.Cluster, s.Grid)
		}
		size[i] = uint32(n)
	}
	return size, nil
}

// ErrNoKernel returns what is wrong with a call that has no kernel.
func (c *Call) ErrNoKernel() error {
	return cmp.Or(c.Err(), failure.Invalidf("the call has no kernel; make it with Kernel.With, or with a function that gust build wrote"))
}

// CheckBlock fails unless k can be launched with such a block.
func (k *Kernel) CheckBlock(threads, shared int) error {
	var config Config
	config.SetGrid([]int{1})
	// A declared block of several dimensions is given here by its number of threads.
	if required := k.Limits.Required; threads == 0 || threads != required[0]*required[1]*required[2] {
		config.SetBlock([]int{threads})
	}
	config.SetShared(shared)
	return config.Resolve(&k.Limits, new(Shape))
}
