package cudacore

import (
	"slices"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/core/kernelcall"
)

// tiled is what the compiler has chosen for one version of a Go kernel with tiles.
type tiled struct {
	threads  uint32
	launch   *ir.Launch // nil unless the code uses the tensor cores
	resident uint32     // how many blocks of persistent code the device runs at once
}

// tileFrame is the memory for one launch of a kernel with tiles at a time.
type tileFrame struct {
	shape      kernelcall.Shape
	parameters [2]unsafe.Pointer
	second     []uint64
	bits       []int64 // of what the host computes

	sizes      [3]uint64
	strides    [2]uint64
	box, steps [3]uint32
}

// prepareTiles notes what the launches of k need.
func (k *Kernel) prepareTiles(v *goVersion) error {
	k.tiled = &tiled{threads: uint32(v.threads[0]), launch: v.launch}
	if v.launch == nil {
		return nil
	}
	blocks, err := k.Occupancy(v.threads[0], int(v.launch.SharedBytes)) // which also allows the shared memory
	k.tiled.resident = uint32(max(1, blocks) * k.context.Device.info.Multiprocessors)
	return err
}

// pack lays out the arguments of a call of a kernel with tiles, and sets t.shape. It returns them with the code that suits them.
func (t *tileFrame) pack(frame *kernelcall.Frame, k *kernelcall.Kernel, call *kernelcall.Call, shape *kernelcall.Shape, report uint64, attributes Attributes) (driver.Function, *unsafe.Pointer) {
	t.parameters[0] = *frame.PackCompiled(call, report)
	t.shape = *shape
	code := KernelOf(k)
	// The special code takes a block's place and its shared memory to be those of a block that is in no cluster.
	clustered := slices.ContainsFunc(attributes, func(a driver.LaunchAttribute) bool { return a.ID == driver.LaunchAttributeClusterDimension })
	if code.special != nil && !clustered && code.assumed.Holds(k.Compiled.Params, frame.Words()) && t.suit(code.special, frame.Words()) {
		code = code.special
	}
	t.shape.Block[0] = code.tiled.threads
	if launch := code.tiled.launch; launch != nil {
		t.shape.Shared = uint32(launch.SharedBytes)
		blocks := uint64(shape.Grid[0]) * uint64(shape.Grid[1]) * uint64(shape.Grid[2])
		if launch.Persistent && blocks > uint64(code.tiled.resident) {
			t.shape.Grid = [3]uint32{code.tiled.resident, 1, 1}
		}
	}
	return driver.Function(code.common.Handle), &t.parameters[0]
}

// suit reports whether special code is right for some arguments, and makes its second parameter.
func (t *tileFrame) suit(special *Kernel, words []uint64) bool {
	launch := special.tiled.launch
	if launch == nil {
		return true
	}
	t.bits = launch.Evaluate(words, t.bits)
	if launch.Suits.In(t.bits) == 0 {
		return false
	}
	if !launch.HasTensorMaps() {
		return true
	}
	const alignWords, mapWords = ir.TensorMapAlign / 8, ir.TensorMapBytes / 8
	n := launch.ParameterBytes()/8 + alignWords
	t.second = slices.Grow(t.second[:0], n)[:n]
	second := t.second[-uintptr(unsafe.Pointer(&t.second[0]))/8%alignWords:]
	t.parameters[1] = unsafe.Pointer(&second[0])
	for axis, blocks := range t.shape.Grid {
		second[axis] = uint64(blocks)
	}
	for i := range launch.TensorMaps {
		to := (*driver.TensorMap)(unsafe.Pointer(&second[(1+i)*mapWords]))
		if t.encode(special.context.Lib, to, &launch.TensorMaps[i]) != nil {
			return false // the matrix is beyond the copy engine's limits, or the kernel will find it to be invalid
		}
	}
	return true
}

var (
	tensorMapTypes    = [...]driver.TensorMapDataType{1: driver.TensorMapDataTypeUint8, 2: driver.TensorMapDataTypeUint16, 4: driver.TensorMapDataTypeUint32}
	tensorMapSwizzles = [...]driver.TensorMapSwizzle{32: driver.TensorMapSwizzle32B, 64: driver.TensorMapSwizzle64B, 128: driver.TensorMapSwizzle128B}
)

func (t *tileFrame) encode(lib *driver.Lib, to *driver.TensorMap, m *ir.TensorMap) error {
	of := func(v *ir.Value) uint64 { return uint64(v.In(t.bits)) }
	t.sizes, t.strides = [3]uint64{of(m.Cols), of(m.Rows), of(m.Matrices)}, [2]uint64{of(m.StrideBytes), ir.TensorMapStep}
	t.box, t.steps = [3]uint32{uint32(m.BoxCols), uint32(m.BoxRows), 1}, [3]uint32{1, 1, 1}
	return lib.TensorMapEncodeTiled(to, tensorMapTypes[m.ElementBytes], uint32(len(t.sizes)), driver.DevicePtr(of(m.Buffer)), &t.sizes[0], &t.strides[0], &t.box[0], &t.steps[0],
		driver.TensorMapInterleaveNone, tensorMapSwizzles[m.BoxCols*m.ElementBytes], driver.TensorMapL2PromotionL2_128B, driver.TensorMapFloatOOBFillNone)
}
