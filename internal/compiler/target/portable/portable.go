// Package portable lowers kernels for devices that promise less than NVIDIA's: no warps, no
// barrier that a thread may miss, and no pointer that can lead to several address spaces. What it
// leaves is so plain that an emitter need only spell it.
//
// # What an emitter gets
//
//   - No Check, Print, Match, Arg, Length or Local, and no Vector. Every thread of a block reaches
//     the same barriers, and the kernel has at most one block that ends it.
//   - Only on a device with a SubGroup, and where all its threads are together: a Shuffle by index and a
//     ballot, each within a warp, and a WarpBarrier and the vote "any", each of the whole sub-group.
//   - A Param for each of the kernel's [Parameters].
//   - A Place only for the thread, the block and their sizes.
//   - An Addr for at most three symbols, each aligned to [ir.MaxAlign]: the shared memory, the dynamic
//     shared memory, whose size is -1, and the thread's private memory.
//   - Pointers whose Space is exactly Global, Shared or Private. Only a global pointer is ever a
//     phi, selected or converted. No pointer is compared, loaded or stored, and no Bool is in memory.
//   - Atomics on integers only, in global or shared memory.
//   - Of the arithmetic that [Expand] can replace, only what its language has. A shift's count is
//     less than the width, and a division neither overflows nor has the divisor 0.
package portable

import (
	"errors"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/opt"
	"github.com/gustgpu/gust/internal/compiler/target"
	"github.com/gustgpu/gust/internal/compiler/tiling"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/program"
)

// Device is what a device has, as far as its code depends on that.
type Device struct {
	Limits      ir.Limits
	Threads     int  // the most in a block
	SharedBytes int  // of a block, static and dynamic together
	GPU         bool // or else it runs on the host's processors
	Float64     bool
	Atomics64   bool // all the atomic operations on integers of 64 bits
	// These are about float32. A device that has float64 has both for that type.
	Subnormals    bool // it does not flush them to zero
	ExactDivision bool // it rounds quotients and square roots correctly
	// SpoilsLoopResults says that a value can change after its thread has left the loop that computes it.
	SpoilsLoopResults bool
	// SpoilsSignExtensions says that it may get the comparison of a Sext with a constant wrong.
	SpoilsSignExtensions bool
	// SharesPrivateMemory says that a block's threads may get one array between them, if only
	// pointers from before the first barrier lead to it.
	SharesPrivateMemory bool
	// CutsLoopsShort says that once a thread has used up some number of rounds, each loop ends after one.
	CutsLoopsShort bool
	// SpoilsSkippedBarriers says that it may get a kernel wrong in which the whole block can branch around a barrier.
	SpoilsSkippedBarriers bool
	// Parameters is how many native parameters of 8 bytes a kernel can have.
	Parameters int
	// SubGroup is 32 or 64 if that many consecutive threads can exchange values. With 0,
	// warps talk through shared memory.
	SubGroup int
	// General asks for the general lowering of barriers even where the direct one applies.
	General bool
}

// UsualGPU stands in where there is no device to ask.
var UsualGPU = Device{
	Limits:  ir.Limits{Block: [3]int64{1024, 1024, 1024}, DynamicBytes: 64 << 10},
	Threads: 1024, SharedBytes: 64 << 10, SubGroup: WarpSize, Parameters: 127,
	GPU: true, Float64: true, Atomics64: true, Subnormals: true, ExactDivision: true,
}

// Language is a way to write lowered kernels.
type Language struct {
	Name string
	// Flat says that sub-groups are sure to be consecutive threads only in a block of one dimension.
	Flat bool
	// Has reports whether the language can spell v for the device, where [Expand] could replace it.
	Has func(d *Device, v *ir.Value) bool
	// Subnormals says that its code keeps subnormals also on a device that flushes them.
	Subnormals bool
	// Emit returns the code of f, as one kernel that is named [Entry].
	Emit func(d *Device, f *ir.Func, k *program.Kernel) string
}

// Entry is the name of the kernel in the emitted code.
const Entry = "go_kernel"

// Target returns the target that writes a language for a device.
func (d Device) Target(language *Language) *target.Target {
	has := func(v *ir.Value) bool { return language.Has(&d, v) }
	late := []opt.Pass{opt.MergeBranches}
	if d.GPU {
		late = []opt.Pass{opt.UnrollPartly, opt.ReuseProducts, opt.SplitOffsets, opt.StepPointers, opt.GatherChecks, opt.Narrow, opt.MergeBranches, opt.HoistChecks}
	}
	return &target.Target{
		Name:   language.Name,
		Limits: d.Limits,
		Tiles:  d.tiles().Lower,
		Early:  []opt.Pass{opt.ZeroShared, opt.Mem2Reg, opt.Prove, opt.Unroll, opt.IfConvert},
		Late:   late,
		Final: []opt.Pass{
			{Name: "threads", Run: d.lowerThreads},
			{Name: "prints", Run: lowerPrints},
			{Name: "plain-accesses", Run: plainAccesses},
			{Name: "pointers", Run: lowerPointers},
			{Name: "arguments", Run: d.lowerArguments},
			{Name: "flatten", Run: language.flatten},
			opt.Clean,
			d.Expand(has),
			{Name: "mark-spaces", Run: markSpaces},
		},
		Refuse:      func(f *ir.Func) error { return d.refuse(language, f) },
		GeneralOnly: !d.GPU,
		Emit:        func(f *ir.Func, k *program.Kernel) string { return language.Emit(&d, f, k) },
	}
}

// tiles leaves some shared memory for the lowering of barriers and warps.
func (d *Device) tiles() tiling.Device {
	const reserved = 6 << 10
	return tiling.Device{Threads: min(d.Threads, tiling.MostThreads), SharedBytes: int64(d.SharedBytes - reserved), CPU: !d.GPU}
}

// refuse returns what f needs and the device lacks.
func (d *Device) refuse(language *Language, f *ir.Func) error {
	if most := d.Parameters - ownParameters; countBuffers(f) > most {
		return failure.Newf(errors.ErrUnsupported, "the kernel takes %d buffers, and the device at most %d", countBuffers(f), most)
	}
	for v := range f.All {
		var lacked string
		switch {
		case !d.Float64 && UsesFloat64(v):
			lacked = "float64"
		case !d.Subnormals && !language.Subnormals && v.Type == ir.F32:
			lacked = "float32 with subnormals"
		case !d.Atomics64 && v.Op == ir.Atomic && v.Mem.Size() == 8:
			lacked = "atomic operations on 64 bits, such as those on an int"
		default:
			continue
		}
		if v.At != nil && v.At.Place != nil {
			return failure.Newf(errors.ErrUnsupported, "the device lacks %s, which the kernel uses at %v", lacked, v.At.Place)
		}
		return failure.Newf(errors.ErrUnsupported, "the device lacks %s, which the kernel uses", lacked)
	}
	return nil
}

// UsesFloat64 reports whether v is or takes a float64.
func UsesFloat64(v *ir.Value) bool {
	for _, arg := range v.Args {
		if arg.Type == ir.F64 {
			return true
		}
	}
	return v.Type == ir.F64
}
