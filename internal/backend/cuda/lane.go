package cuda

import (
	"cmp"
	"encoding/binary"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/bridge"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
)

// lane is a stream.
type lane struct {
	*device
	stream driver.Stream
	quick  *driver.Lib // bare, unless the stream is foreign and may be a default one
	owned  bool
	frame  kernelcall.Frame
	config driver.LaunchConfig
}

func (d *device) NewStream(opts backend.StreamOptions) (backend.Stream, error) {
	stream, err := d.lib.StreamCreateWithPriority(driver.StreamNonBlocking, int32(max(min(opts.Priority, 0), -1<<15)))
	return &lane{device: d, stream: stream, quick: d.bare, owned: true}, failed("cuStreamCreateWithPriority", err)
}

func (d *device) WrapStream(handle uintptr, _ backend.StreamOptions, owned bool) (backend.Stream, error) {
	stream := driver.Stream(handle)
	if stream == driver.StreamPerThread {
		return nil, failure.Invalidf("the per-thread stream changes as goroutines move between threads")
	}
	if status, err := d.lib.StreamIsCapturing(stream); err == nil && status != driver.StreamCaptureStatusNone {
		return nil, failure.Invalidf("the stream is being captured, which polling it would break")
	}
	owner, err := d.lib.StreamGetCtx(stream)
	if err == nil && owner != d.cu.Handle() {
		return nil, failure.Newf(failure.ErrWrongContext, "the stream belongs to another context than the device")
	}
	return &lane{device: d, stream: stream, quick: d.lib, owned: owned}, failed("cuStreamGetCtx", err)
}

func (l *lane) Idle() (bool, error) { return l.ready("cuStreamQuery", l.lib.StreamQuery(l.stream)) }

func (l *lane) Handle() uintptr { return uintptr(l.stream) }

func (l *lane) Close() {
	if l.owned {
		_ = l.lib.StreamDestroy(l.stream)
	}
}

func (l *lane) Submit(op *backend.Op, after []backend.Event, marking backend.EventKind) (backend.Event, error) {
	for _, m := range after {
		if err := l.lib.StreamWaitEvent(l.stream, m.(*mark).end, 0); err != nil {
			return nil, failed("cuStreamWaitEvent", err)
		}
	}
	if marking == backend.NoEvent {
		return nil, l.enqueue(op)
	}
	m, err := l.newMark(marking)
	if err != nil {
		return nil, err
	}
	if m.started = marking == backend.Timed && op.Kind != backend.Marker; m.started {
		err = l.record(m.start)
	}
	if err == nil {
		err = l.enqueue(op)
	}
	if err == nil {
		err = l.record(m.end)
	}
	if err != nil {
		m.Release()
		return nil, err
	}
	return m, nil
}

func (l *lane) record(event driver.Event) error {
	if l.quick.EventRecord(event, l.stream) == nil {
		return nil
	}
	return failed("cuEventRecord", l.lib.EventRecord(event, l.stream))
}

func (l *lane) enqueue(op *backend.Op) error {
	if op.Kind != backend.Launch {
		return l.enqueueOther(op)
	}
	if err := allowShared(op); err != nil {
		return err
	}
	var args *unsafe.Pointer
	if op.Kernel.Reports {
		args = l.frame.PackCompiled(&op.Call, op.Report.Address)
	} else {
		args = l.frame.Pack(&op.Call)
	}
	bridge.SetShape(&l.config, &op.Shape, l.stream)
	for lib := l.quick; ; lib = l.lib {
		err := lib.LaunchKernelEx(&l.config, driver.Function(op.Kernel.Handle), args, nil)
		if err == nil || lib == l.lib {
			return failed("cuLaunchKernelEx", err)
		}
	}
}

func (l *lane) enqueueOther(op *backend.Op) error {
	to, from, size := driver.DevicePtr(op.Dst.Address), driver.DevicePtr(op.Src.Address), uint64(op.Size)
	switch op.Kind {
	case backend.Copy:
		switch {
		case op.Src.Host != nil:
			return failed("cuMemcpyHtoDAsync", l.lib.MemcpyHtoDAsync(to, op.Src.Host, size, l.stream))
		case op.Dst.Host != nil:
			return failed("cuMemcpyDtoHAsync", l.lib.MemcpyDtoHAsync(op.Dst.Host, from, size, l.stream))
		}
		return failed("cuMemcpyDtoDAsync", l.lib.MemcpyDtoDAsync(to, from, size, l.stream))
	case backend.CopyBox:
		return failed("cuMemcpy3DAsync", l.lib.Memcpy3DAsync(describeCopy(op), l.stream))
	case backend.Fill:
		switch word := wordOf(op.Pattern); len(op.Pattern) {
		case 1:
			return failed("cuMemsetD8Async", l.lib.MemsetD8Async(to, uint8(word), size, l.stream))
		case 2:
			return failed("cuMemsetD16Async", l.lib.MemsetD16Async(to, uint16(word), size/2, l.stream))
		default:
			return failed("cuMemsetD32Async", l.lib.MemsetD32Async(to, word, size/4, l.stream))
		}
	case backend.Prefetch, backend.Advise:
		return l.hint(op, to, size)
	case backend.Replay:
		return op.Graph.(*graph).launch(l.stream, op.Report)
	}
	return nil
}

// hint gives advice at once: it has no place in a stream, and changes only speed.
func (l *lane) hint(op *backend.Op, address driver.DevicePtr, size uint64) error {
	where := l.cu.Device().Handle()
	advise := func(advice driver.MemAdvise) error {
		return failed("cuMemAdvise", l.lib.MemAdviseV1(address, size, advice, where))
	}
	switch {
	case !l.pages:
		return nil
	case op.Kind == backend.Prefetch:
		if op.ToHost {
			where = driver.DeviceCPU
		}
		return failed("cuMemPrefetchAsync", l.lib.MemPrefetchAsyncV1(address, size, where, l.stream))
	case op.Advice == backend.NoAdvice:
		return cmp.Or(advise(driver.MemAdviseUnsetReadMostly), advise(driver.MemAdviseUnsetPreferredLocation))
	case op.Advice == backend.ReadMostly:
		return advise(driver.MemAdviseSetReadMostly)
	case op.Advice == backend.PreferredOnHost:
		where = driver.DeviceCPU
	}
	return advise(driver.MemAdviseSetPreferredLocation)
}

func wordOf(pattern []byte) uint32 {
	var word [4]byte
	copy(word[:], pattern)
	return binary.LittleEndian.Uint32(word[:])
}

func describeCopy(op *backend.Op) *driver.Memcpy3D {
	p := &driver.Memcpy3D{WidthInBytes: uint64(op.Size), Height: 1, Depth: 1}
	p.DstMemoryType, p.DstHost, p.DstDevice, p.DstArray = memoryOf(&op.Dst)
	p.SrcMemoryType, p.SrcHost, p.SrcDevice, p.SrcArray = memoryOf(&op.Src)
	if op.Kind == backend.CopyBox {
		p.WidthInBytes, p.Height, p.Depth = widen(op.Extent)
		p.DstXInBytes, p.DstY, p.DstZ = widen(op.Dst.Origin)
		p.SrcXInBytes, p.SrcY, p.SrcZ = widen(op.Src.Origin)
		p.DstPitch, p.DstHeight = pitchOf(&op.Dst)
		p.SrcPitch, p.SrcHeight = pitchOf(&op.Src)
	}
	return p
}

func widen(v [3]int) (x, y, z uint64) { return uint64(v[0]), uint64(v[1]), uint64(v[2]) }

func memoryOf(p *backend.Place) (driver.MemoryType, unsafe.Pointer, driver.DevicePtr, driver.Array) {
	switch {
	case p.Image != nil:
		return driver.MemoryTypeArray, nil, 0, driver.Array(p.Image.Handle())
	case p.Host != nil:
		return driver.MemoryTypeHost, p.Host, 0, 0
	}
	return driver.MemoryTypeDevice, nil, driver.DevicePtr(p.Address), 0
}

func pitchOf(p *backend.Place) (pitch, rows uint64) {
	if p.Image != nil {
		return 0, 0
	}
	return uint64(p.Pitch), uint64(p.LayerPitch / p.Pitch)
}
