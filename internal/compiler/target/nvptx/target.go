// Package nvptx is the target for NVIDIA's devices: it writes kernels as PTX.
package nvptx

import (
	"fmt"
	"math"
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/opt"
	"github.com/gustgpu/gust/internal/compiler/target"
	"github.com/gustgpu/gust/internal/compiler/target/nvptx/tensorcore"
	"github.com/gustgpu/gust/internal/compiler/tiling"
	"github.com/gustgpu/gust/internal/core/program"
)

// architecture is a target of PTX.
type architecture struct {
	capability int    // as in 86 for 8.6
	suffix     string // "a" if the code runs on that capability alone
	version    string // of PTX: the first that has the target, or else that of CUDA 12.0, the oldest that gust runs on
	sharedKiB  int64  // the most that a block can have
}

// The first is the first with independent thread scheduling, which lets one thread of a warp
// stop at a failed check.
var architectures = []architecture{
	{70, "", "8.0", 96}, {72, "", "8.0", 96}, {75, "", "8.0", 64}, {80, "", "8.0", 163}, {86, "", "8.0", 99}, {87, "", "8.0", 163}, {89, "", "8.0", 99},
	{90, "", "8.0", 227}, {90, "a", "8.0", 227}, {100, "", "8.6", 227}, {100, "a", "8.6", 227}, {103, "", "8.8", 227}, {110, "", "9.0", 227},
	{120, "", "8.7", 99}, {120, "a", "8.7", 99}, {121, "", "8.8", 99},
}

func (a architecture) name() string { return fmt.Sprint("sm_", a.capability, a.suffix) }

// Targets returns the target for each architecture, the oldest first.
func Targets() (all []*target.Target) {
	for _, a := range architectures {
		all = append(all, a.target(a.suffix == "a"))
	}
	return all
}

// For returns the target for a device of some compute capability, or nil if it is too old.
func For(major, minor int) *target.Target {
	for _, a := range slices.Backward(architectures) {
		if a.capability <= 10*major+minor && a.suffix == "" {
			return a.target(a.capability == 10*major+minor)
		}
	}
	return nil
}

// Within returns a target for each architecture whose instructions a device has, with that many bytes of shared memory for a block.
func Within(major, minor, sharedBytes int) (all []*target.Target) {
	for _, a := range architectures {
		if a.capability <= 10*major+minor && a.suffix == "" {
			a.sharedKiB = min(a.sharedKiB, int64(sharedBytes>>10))
			all = append(all, a.target(false))
		}
	}
	return all
}

// target returns the target. If the code is to run on exactly that capability, tiles may use what only it has.
func (a architecture) target(exactly bool) *target.Target {
	t := &target.Target{
		Name:   a.name(),
		Limits: ir.Limits{Block: [3]int64{1024, 1024, 64}, Grid: [3]int64{math.MaxInt32, 65535, 65535}, DynamicBytes: 1 << 24},
		Tiles:  tiling.Device{Threads: tiling.MostThreads, SharedBytes: 48 << 10}.Lower,
		Early:  []opt.Pass{opt.ZeroShared, opt.Mem2Reg, opt.Prove, opt.OutlineFormulas, opt.Unroll, opt.IfConvert},
		Late: []opt.Pass{
			opt.UnrollPartly, opt.ReuseProducts, opt.SplitOffsets, opt.StepPointers, opt.GatherChecks, opt.Narrow, opt.MergeBranches, opt.AbsorbOffsets,
			opt.Vectorize, opt.HoistChecks, opt.AvoidDivisions, opt.AddressSpaces,
		},
		CanWait: true,
		Emit:    func(f *ir.Func, k *program.Kernel) string { return write(a, f, k) },
	}
	if a.capability >= 80 {
		t.TensorCores = tensorcore.Device{SharedBytes: a.sharedKiB << 10, Float8: a.capability >= 90, Hopper: a.capability == 90 && exactly}.Lower
	}
	return t
}
