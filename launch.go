package gust

import (
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/launch"
)

// Launch submits a kernel. It counts as reading and writing each buffer among its
// arguments, unless [launch.In] or [launch.Out] says otherwise, or it is a Go kernel
// that never writes that buffer.
func (q *Queue) Launch(config launch.Config, call launch.Call) *Event {
	return (*Event)(q.inner().Launch(kernelcall.Config(config), kernelcall.Call(call)))
}

// LaunchOptions are the options of [Queue.LaunchWith]. [Features] says which a device has.
type LaunchOptions struct {
	_ [0]func()

	// Cooperative runs all blocks at once, so that they can wait for each other.
	// [Kernel.Occupancy] says how many fit.
	Cooperative bool
	// Cluster groups the blocks, by that many in x, y and z, so that they can reach
	// each other's shared memory. A zero counts as one. It must divide the grid.
	Cluster [3]int
	// Overlap lets the kernel start once the one before it has triggered its dependents
	// (PTX's griddepcontrol.launch_dependents). It must then wait (griddepcontrol.wait) before
	// it touches memory, as a Go kernel does by itself. The two overlap only on a queue with both InOrder and
	// DiscardEvents, or as steps of [Queue.Compose] outside a capture. Elsewhere, and on a device
	// without the feature, the kernel starts as usual.
	Overlap bool
}

// LaunchWith is [Queue.Launch] with options. A [Graph] that has a launch with an option in
// effect runs command by command.
func (q *Queue) LaunchWith(config launch.Config, call launch.Call, opts *LaunchOptions) *Event {
	o := valueOf(opts)
	// On any other queue, the kernel before this one on its stream could be an unrelated one.
	overlaps := o.Overlap && q.inner().Chained() && q.Device().Info().Features.Overlap
	options := kernelcall.Options{Cooperative: o.Cooperative, Overlap: overlaps, Cluster: o.Cluster}
	if options == (kernelcall.Options{}) {
		return q.Launch(config, call)
	}
	return (*Event)(q.inner().LaunchWith((*kernelcall.Config)(&config), (*kernelcall.Call)(&call), new(options)))
}
