// Package cpukernel runs the Go code that gust build writes for a kernel, one range of blocks at a
// time, on the calling goroutine. Spreading a launch over cores is the job of its caller.
package cpukernel

import (
	"errors"
	"math"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/launch/cpucode"
)

// The limits of every launch, on which the generated code relies.
const (
	MaxThreads      = 1024 // in a block, and along its x and y
	MaxBlockZ       = 64
	MaxGridX        = math.MaxInt32
	MaxGridYZ       = 65535
	MaxDynamicBytes = 1 << 24
)

// preferredThreads is the block of a launch that leaves its size open.
const preferredThreads = 256

// Kernel is a kernel that is ready to run. Any number of goroutines can use it at once.
type Kernel struct {
	Limits kernelcall.Limits
	// SharedBytes is the static shared memory of a block, and LocalBytes the memory of each thread.
	SharedBytes, LocalBytes int

	compiled *kernelcall.Compiled
	code     *cpucode.Kernel
}

// Has reports whether a kernel has Go code. One of version 1 has none, and neither has one that
// was compiled while the program ran.
func Has(k *kernelcall.Compiled) bool { return k.CPU != nil }

// Prepare gives a kernel the values of its variables. It is quick, unless they are large.
func Prepare(k *kernelcall.Compiled) (*Kernel, error) {
	if !Has(k) {
		return nil, failure.Newf(errors.ErrUnsupported, "the kernel has no Go code for the CPU; run gust build again")
	}
	prepared := &Kernel{compiled: k, code: k.CPU, LocalBytes: k.CPU.ThreadBytes}
	prepared.Limits = kernelcall.Limits{
		Grid:     [3]int{MaxGridX, MaxGridYZ, MaxGridYZ},
		Block:    [3]int{MaxThreads, MaxThreads, MaxBlockZ},
		Threads:  MaxThreads,
		Required: k.Block,
		Shared:   MaxDynamicBytes,
	}
	if k.Block == [3]int{} {
		prepared.Limits.Preferred = preferredThreads
	}
	k.Program.Register()
	return prepared, nil
}
