package cuda

import (
	"context"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/stage"
	"github.com/gustgpu/gust/internal/cudacore"
)

// Managed is an array that the host and the device share at one address, or a
// view of part of one. The driver moves its pages to whoever touches them.
type Managed[T any] struct {
	view[T]
	device *Device
	owner  bool
}

// AllocManaged allocates n zeroed elements of managed memory.
func AllocManaged[T any](cu *Context, n int) (*Managed[T], error) {
	m, err := AllocManagedUninitialized[T](cu, n)
	deferZeroing(memory.RegionOf(m))
	return m, err
}

// AllocManagedUninitialized is [AllocManaged] without the zeros.
func AllocManagedUninitialized[T any](cu *Context, n int) (*Managed[T], error) {
	return newManaged[T](cu, n, "allocate managed", func(r *memory.Region) (lifetime.Spec, error) {
		if err := cu.device.require(driver.DeviceAttributeManagedMemory, "managed memory"); err != nil || r.Size == 0 {
			return lifetime.Spec{Kind: "managed buffer"}, err
		}
		return cu.allocate("managed buffer", backend.Managed, r)
	})
}

// WrapManaged makes a Managed from n elements of the context's managed memory.
func WrapManaged[T any](cu *Context, address driver.DevicePtr, n int, own Ownership) (*Managed[T], error) {
	return newManaged[T](cu, n, "wrap managed", func(r *memory.Region) (lifetime.Spec, error) {
		r.Address = uint64(address)
		err := checkAddress[T](r.Address, n)
		if err == nil && n > 0 {
			managed := new(uint32)
			if cu.core.Lib.PointerGetAttribute(unsafe.Pointer(managed), driver.PointerAttributeIsManaged, address) != nil || *managed == 0 {
				err = failure.Invalidf("the address %#x is not managed memory; use WrapBuffer", address)
			}
		}
		return cu.wrapMemory("managed buffer", address, own), err
	})
}

func newManaged[T any](cu *Context, n int, verb string, create func(*memory.Region) (lifetime.Spec, error)) (*Managed[T], error) {
	r, err := newRegion[T](cu, n, verb, create)
	if err != nil {
		return nil, err
	}
	r.Lifetime.Contents().MarkOnHost()
	return &Managed[T]{memory.ViewOf[T](offerToPeers(r)), cu.device, true}, nil
}

// UnsafeData returns the elements, or nil once m is closed. Touch them only while
// no pending work does. A device without [driver.DeviceAttributeConcurrentManagedAccess],
// as on Windows and under WSL, owns them while any kernel runs, unless [Managed.Attach]
// has tied them to a stream or to the host.
//
// The slice is the driver's memory and does not keep m alive. Using it after m is
// closed or collected can crash the process, so defer Close or call [runtime.KeepAlive].
func (m *Managed[T]) UnsafeData() []T {
	r := memory.RegionOf(m)
	if r.Size == 0 || r.Lifetime.Closed() {
		return nil
	}
	// Without paging on demand, the host may touch it only while no kernel runs.
	if m.device.inner().Info().Features&backend.ConcurrentManaged != 0 || hostThreads.has() {
		r.ExposeToHost()
	}
	r.Expose()
	return unsafe.Slice(*(**T)(unsafe.Pointer(&r.Address)), memory.Len[T](r))
}

// Err is [Pinned.Err] for what [Managed.UnsafeData] gives.
func (m *Managed[T]) Err() error { return fail("read in place", nil, memory.FailureOf(m)) }

// Len returns the number of elements.
func (m *Managed[T]) Len() int { return memory.Len[T](memory.RegionOf(m)) }

// Slice returns a view of elements i to j-1, as [Buffer.Slice] does.
func (m *Managed[T]) Slice(i, j int) *Managed[T] {
	return &Managed[T]{view: memory.ViewOf[T](memory.Slice[T](memory.RegionOf(m), i, j)), device: valueOf(m).device}
}

// Handle returns the address of the first element, as [Buffer.Handle] does.
func (m *Managed[T]) Handle() driver.DevicePtr { return expose(memory.RegionOf(m)) }

// String names the memory as errors do.
func (m *Managed[T]) String() string { return memory.RegionOf(m).String() }

// Write copies src into m, as [Buffer.Write] does.
func (m *Managed[T]) Write(ctx context.Context, s *Stream, src []T) error {
	return transferRegion(ctx, "write managed memory", stage.ToDevice, s, memory.RegionOf(m), src)
}

// Read copies m into dst, as [Buffer.Read] does.
func (m *Managed[T]) Read(ctx context.Context, s *Stream, dst []T) error {
	return transferRegion(ctx, "read managed memory", stage.FromDevice, s, memory.RegionOf(m), dst)
}

// Location is where managed pages can be. The zero value is nowhere.
type Location struct {
	device *Device
	host   bool
}

// OnHost returns the host's memory as a Location.
func OnHost() Location { return Location{host: true} }

// OnDevice returns a device's memory as a Location.
func OnDevice(d *Device) Location { return Location{device: d} }

// native returns l as the driver of the memory's device knows it.
func (l Location) native(owner *Device) (driver.Device, error) {
	switch {
	case l.host:
		return driver.DeviceCPU, nil
	case l.device == nil:
		return 0, failure.Invalidf("the location is nowhere; use OnHost, or OnDevice with a device")
	case !sameDriver(l.device.Lib(), owner.Lib()):
		return 0, failure.Invalidf("%v belongs to another driver than the memory", l.device)
	}
	return l.device.Handle(), l.device.require(driver.DeviceAttributeConcurrentManagedAccess, "the paging of managed memory on demand")
}

// Prefetch submits work that moves the pages of m to a location, which is faster
// than their faulting there one by one. It cannot be captured.
func (m *Managed[T]) Prefetch(s *Stream, to Location) error {
	r := memory.RegionOf(m)
	return s.submitOn(backend.Step{Kind: backend.KindPrefetch}, func() error {
		if err := s.refuseInCapture("a prefetch"); err != nil {
			return err
		}
		// The stream's device must be able to page, even towards the host.
		if _, err := OnDevice(s.cu.device).native(m.device); err != nil {
			return err
		}
		device, err := to.native(m.device)
		if err != nil || r.Size == 0 {
			return err
		}
		// Every driver has this first version, which lacks only NUMA nodes.
		return s.core.Lib.MemPrefetchAsyncV1(driver.DevicePtr(r.Address), uint64(r.Size), device, s.handle)
	}, reading(r))
}

// Advice says how managed memory is going to be used. The zero value is [NoAdvice].
type Advice struct {
	kind driver.MemAdvise
	at   Location
}

// NoAdvice undoes [ReadMostly] and [PreferredAt].
func NoAdvice() Advice { return Advice{} }

// ReadMostly says that the memory is seldom written. Each reader gets a copy of its
// own, and a write is slow.
func ReadMostly() Advice { return Advice{driver.MemAdviseSetReadMostly, OnHost()} }

// PreferredAt says that the memory should stay at l, while others reach it from afar.
func PreferredAt(l Location) Advice { return Advice{driver.MemAdviseSetPreferredLocation, l} }

// AccessedBy says that the memory should stay mapped for the processor at l wherever
// it is, so that the processor does not fault on it.
func AccessedBy(l Location) Advice { return Advice{driver.MemAdviseSetAccessedBy, l} }

// NotAccessedBy undoes [AccessedBy].
func NotAccessedBy(l Location) Advice { return Advice{driver.MemAdviseUnsetAccessedBy, l} }

// Advise gives advice on m. It covers whole pages, and changes only the speed.
func (m *Managed[T]) Advise(advice Advice) error {
	const op = "advise on managed memory"
	r := memory.RegionOf(m)
	if r.Err != nil {
		return fail(op, nil, r.Err)
	}
	kinds := []driver.MemAdvise{advice.kind}
	if advice == NoAdvice() {
		// The driver ignores the location of these.
		kinds, advice.at = []driver.MemAdvise{driver.MemAdviseUnsetReadMostly, driver.MemAdviseUnsetPreferredLocation}, OnHost()
	}
	return fail(op, r, holding(r.Lifetime, func() error {
		device, err := advice.at.native(m.device)
		for _, kind := range kinds {
			if err == nil && r.Size > 0 {
				err = cudacore.ContextOf(r.Lifetime).Lib.MemAdviseV1(driver.DevicePtr(r.Address), uint64(r.Size), kind, device)
			}
		}
		return err
	}))
}

// Attachment says whose work may use managed memory. It matters on devices that
// cannot page on demand, such as those of Windows: there the host may touch the
// memory only while all that work is idle.
type Attachment uint8

// The attachments.
const (
	AttachGlobal Attachment = iota // any stream's, as at first
	AttachStream                   // only the work of the stream given to Attach
	AttachHost                     // none, on such a device
)

func (a Attachment) String() string { return nameOf(a, "global", "stream", "host") }

var attachmentFlags = [...]uint32{driver.MemAttachGlobal, driver.MemAttachSingle, driver.MemAttachHost}

// Attach submits a change to the attachment of the whole of m, which must not be a
// view. It cannot be captured.
func (m *Managed[T]) Attach(s *Stream, to Attachment) error {
	r := memory.RegionOf(m)
	return s.submitOn(backend.Step{Kind: backend.KindNative, Name: "attach managed memory"}, func() error {
		switch err := s.refuseInCapture("attaching managed memory"); {
		case err != nil:
			return err
		case int(to) >= len(attachmentFlags):
			return failure.Invalidf("%d is no Attachment", to)
		case !m.owner:
			return failure.Invalidf("this is a view into %v; attach that instead", r)
		case r.Size == 0:
			return nil
		}
		return s.core.Lib.StreamAttachMemAsync(s.handle, driver.DevicePtr(r.Address), 0, attachmentFlags[to])
	}, reading(r))
}

// Close frees the memory once the work that uses it is complete, and ends all its
// views. A view cannot be closed by itself.
func (m *Managed[T]) Close() error { return closeRegion(memory.RegionOf(m), m != nil && m.owner) }
