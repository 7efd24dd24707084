package cudacore

import (
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/program"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/native/seam"
)

// Attributes are the options of a launch in the driver's form.
type Attributes []driver.LaunchAttribute

// Add returns the value of a new attribute, which must be set before the next Add.
func (list *Attributes) Add(id driver.LaunchAttributeID) *driver.LaunchAttributeValue {
	*list = append(*list, driver.LaunchAttribute{ID: id})
	return &(*list)[len(*list)-1].Value
}

// AttributesOf encodes options, which the caller has checked against the device's features.
func AttributesOf(o *kernelcall.Options, shape *kernelcall.Shape) (list Attributes, err error) {
	if o.Cooperative {
		*list.Add(driver.LaunchAttributeCooperative).Cooperative() = 1
	}
	if o.Overlap {
		*list.Add(driver.LaunchAttributeProgrammaticStreamSerialization).ProgrammaticStreamSerializationAllowed() = 1
	}
	if o.Cluster == [3]int{} {
		return list, nil
	}
	size, err := o.ClusterSize(shape)
	*list.Add(driver.LaunchAttributeClusterDimension).ClusterDim() = driver.LaunchAttributeValueClusterDim{X: size[0], Y: size[1], Z: size[2]}
	return list, err
}

// Configure makes c a launch of that shape, with these attributes.
func (list Attributes) Configure(c *driver.LaunchConfig, shape *kernelcall.Shape) {
	c.GridDimX, c.GridDimY, c.GridDimZ = shape.Grid[0], shape.Grid[1], shape.Grid[2]
	c.BlockDimX, c.BlockDimY, c.BlockDimZ = shape.Block[0], shape.Block[1], shape.Block[2]
	c.SharedMemBytes = shape.Shared
	if len(list) > 0 || c.NumAttrs > 0 {
		c.Attrs, c.NumAttrs = unsafe.SliceData(list), uint32(len(list))
	}
}

// Launch submits a call of a kernel that is loaded in the context. A Go kernel also takes
// the address of its report, or of a [Relay].
func (s *Stream) Launch(k *kernelcall.Kernel, call *kernelcall.Call, shape *kernelcall.Shape, report uint64, attributes Attributes) error {
	launch, err := s.Prepare(k, call, shape, report, attributes)
	if err != nil || launch != nil && uint32(launch.Call()) == 0 {
		return err
	}
	return s.LaunchPrepared(k, call)
}

// LaunchDirectly implements [backend.DirectStream].
func (s *Stream) LaunchDirectly(k *kernelcall.Kernel, call *kernelcall.Call, shape *kernelcall.Shape, report *program.Report, event backend.Event) error {
	launch, err := s.Prepare(k, call, shape, addressOf(report), nil)
	if err != nil {
		return err
	}
	if launch != nil {
		launch.Next = s.Marking(event)
	}
	switch {
	case launch == nil || uint32(launch.Call()) != 0:
		err = s.LaunchPrepared(k, call)
	case launch.Followed():
		return nil
	}
	if err != nil || event == nil {
		return err
	}
	return s.Mark(event)
}

func addressOf(report *program.Report) uint64 {
	if report == nil {
		return 0
	}
	return report.Address
}

// Prepare is the first half of [Stream.Launch], and returns the call of cuLaunchKernelEx that is the second. If
// that is nil, or if it fails, [Stream.LaunchPrepared] takes its place.
func (s *Stream) Prepare(k *kernelcall.Kernel, call *kernelcall.Call, shape *kernelcall.Shape, report uint64, attributes Attributes) (*ffi.Frame, error) {
	// The driver's launch evicts this code from the instruction cache, so all that is
	// rare is left to other functions.
	if shape.Shared != 0 {
		if err := KernelOf(k).AllowShared(shape.Shared); err != nil {
			return nil, err
		}
	}
	function := driver.Function(k.Handle)
	var args *unsafe.Pointer
	waits := false
	switch {
	case k.Compiled == nil:
		args = s.frame.Pack(call)
	case KernelOf(k).tiled != nil:
		function, args = s.tiles.pack(&s.frame, k, call, shape, report, attributes)
		shape, waits = &s.tiles.shape, KernelOf(k).waits
	default:
		function, args = pack(&s.frame, k, call, report)
		waits = KernelOf(k).waits
	}
	if s.chained.Load() != waits {
		s.chained.Store(waits)
	} else if waits && len(attributes) == 0 {
		attributes = overlappingLaunch
	}
	attributes.Configure(&s.config, shape)
	s.function, s.args = function, args
	if s.launch.Func == 0 {
		return nil, nil
	}
	s.launchArgs[1], s.launchArgs[2], s.launch.Next = ffi.Int(function), ffi.Ptr(args), nil
	return &s.launch, nil
}

// LaunchPrepared launches through Lib, which makes the context current and explains a failure.
func (s *Stream) LaunchPrepared(k *kernelcall.Kernel, call *kernelcall.Call) error {
	var extra *uintptr
	if s.checker != nil {
		extra = describeArguments(k, call)
	}
	return Failed("cuLaunchKernelEx", s.Lib.LaunchKernelEx(&s.config, s.function, s.args, extra))
}

// describeArguments returns the extra options that tell the software device's checks about a call.
func describeArguments(k *kernelcall.Kernel, call *kernelcall.Call) *uintptr {
	a := new(seam.Arguments)
	for _, use := range call.AppendUses(nil) {
		a.Buffers = append(a.Buffers, seam.Buffer{Address: use.Address, Size: uint64(use.Size)})
	}
	if k.Compiled != nil {
		a.Names = make([]string, program.Words(k.Compiled.Params))
		for i, p := range k.Compiled.Params {
			a.Names[program.Words(k.Compiled.Params[:i])] = p.Name
		}
	}
	return a.Extra()
}

// pack lays out the arguments of a call, and returns them with the code that suits them.
func pack(frame *kernelcall.Frame, k *kernelcall.Kernel, call *kernelcall.Call, report uint64) (driver.Function, *unsafe.Pointer) {
	if k.Compiled == nil {
		return driver.Function(k.Handle), frame.Pack(call)
	}
	args, native := frame.PackCompiled(call, report), KernelOf(k)
	if native.special != nil && native.assumed.Holds(k.Compiled.Params, frame.Words()) {
		return driver.Function(native.special.common.Handle), args
	}
	return driver.Function(k.Handle), args
}

func (s *Stream) enqueueLaunch(op *backend.Op) (err error) {
	var attributes Attributes
	if op.Options != nil {
		attributes, err = AttributesOf(op.Options, &op.Shape)
		if err != nil {
			return err
		}
	}
	return s.Launch(op.Kernel, &op.Call, &op.Shape, addressOf(op.Report), attributes)
}

// KernelNode describes a launch as a node of a graph. Its arguments lie in frame.
func KernelNode(frame *kernelcall.Frame, k *kernelcall.Kernel, call *kernelcall.Call, shape *kernelcall.Shape, relay uint64) (driver.KernelNodeParams, error) {
	err := KernelOf(k).AllowShared(shape.Shared)
	function, args := pack(frame, k, call, relay)
	var extra *uintptr
	if KernelOf(k).context.checker != nil {
		extra = describeArguments(k, call)
	}
	if KernelOf(k).tiled != nil {
		tiles := new(tileFrame)
		function, args = tiles.pack(frame, k, call, shape, relay, nil)
		shape = &tiles.shape
	}
	grid, block := shape.Grid, shape.Block
	return driver.KernelNodeParams{
		Func: function, SharedMemBytes: shape.Shared, KernelParams: args, Extra: (*unsafe.Pointer)(unsafe.Pointer(extra)),
		GridDimX: grid[0], GridDimY: grid[1], GridDimZ: grid[2], BlockDimX: block[0], BlockDimY: block[1], BlockDimZ: block[2],
	}, err
}
