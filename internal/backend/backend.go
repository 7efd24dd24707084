// Package backend is the interface between gust's scheduler and a vendor's
// runtime. An adapter implements [Device], [Stream], [Event] and [Module], and
// translates each call, keeping no more state than its runtime forces on it.
//
// # What the scheduler does, so that an adapter need not
//
//   - It checks every range, pitch, launch shape and argument. An adapter gets no
//     empty operation, and none that its [Info] does not offer.
//   - It orders commands. An adapter sees in-order streams, and waits only for events
//     that are already submitted to the same device. User events, host tasks, other
//     devices, barriers and mapping never reach it.
//   - It decides lifetimes. Nothing is freed or closed while work uses it, nothing
//     twice, and the device last of all. An adapter needs no finalizer.
//   - It caches and zeroes memory, stages Go slices, polls, and relates the device's
//     clock to the host's.
//
// # What an adapter must do
//
// Any method may be called from any goroutine, and concurrently unless it says
// otherwise. None may wait for the device, except those that allocate, free, load
// and close, or say so. Work must start without a further call, so a runtime that batches is
// flushed by [Stream.Submit] or, at the latest, by [Event.Query] and [Stream.Idle],
// and before another stream waits for it.
//
// Errors say which native call failed, and match the causes of package failure
// where one fits: ErrOutOfMemory starts a reclamation, and ErrDeviceLost is for
// what is permanent. The scheduler adds the operation and the object.
//
// # Addresses
//
// Memory is named by 64-bit addresses, and a view is its allocation's address
// plus an offset. An adapter whose buffers have none makes them up, so that no two
// allocations overlap and none is at 0, and looks the buffer up when it meets one.
package backend

import (
	"context"
	"fmt"
	"time"
	"unsafe"

	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/poll"
	"github.com/gustgpu/gust/internal/core/program"
	"github.com/gustgpu/gust/internal/core/stage"
)

// Runtime is one vendor's library.
type Runtime struct {
	// Name is the first part of its devices' names, as "cuda" is of "cuda:0".
	Name string
	// Devices loads the library, the first time, and lists its devices in a stable
	// order. With none it fails with failure.ErrNoDriver or failure.ErrNoDevice, and
	// says why.
	Devices func() ([]*Candidate, error)
}

// Candidate is a device that can be opened. It holds no resources.
type Candidate struct {
	Info Info
	// Open makes a context on the device.
	Open func() (Device, error)
	// Native is the device as package cudacore has it, or nil for another vendor's.
	Native fmt.Stringer
}

// Info describes a device.
type Info struct {
	ID       string // such as "cuda:0"; package registry fills it in
	Runtime  string // such as "cuda"; package registry fills it in too
	Name     string
	Memory   int64 // in bytes
	GPU      bool  // false for a device that runs on the host's processors
	Features Feature
	// Architecture is the vendor's name for the instruction set, such as "9.0" or
	// "gfx942". It and Multiprocessors are zero if they are not known.
	Architecture    string
	Multiprocessors int
	// ViewAlignment, unless it is 0, divides the offset of a view that a kernel can take.
	ViewAlignment int
	// ChecksBounds says that the device faults at the first byte past an allocation,
	// which padding would hide.
	ChecksBounds bool
	// ShortLoops says that a thread can run only some thousands of iterations in all, so that work needs many threads.
	ShortLoops bool
	// MaxPattern is the longest pattern that a [Fill] takes: a power of two.
	MaxPattern int
	// MaxPitch is the most bytes from one row of a [CopyBox] to the next, or 0 for no limit.
	MaxPitch int
	// These are the limits of any launch, which a kernel may narrow. Shared memory counts
	// bytes, static and dynamic together. The WarpSize is 0 if the device has no fixed one.
	MaxGrid, MaxBlock                               [3]int
	MaxThreadsPerBlock, MaxSharedPerBlock, WarpSize int
	// These are the largest width, height and depth of a 2D and a 3D image.
	MaxImage2D, MaxImage3D [3]int
}

// Feature is a set of optional capabilities.
type Feature uint32

// The features.
const (
	ManagedMemory     Feature = 1 << iota // [Managed], [Prefetch] and [Advise]
	PinnedArguments                       // any kernel can take the address that [Device.Pin] returns, and not only a Go kernel
	Images                                // [ImageDevice]
	Graphs                                // [GraphDevice]
	Priorities                            // [StreamOptions].Priority has an effect
	Addresses                             // addresses are the device's own, not made up
	SPIRV                                 // [Device.LoadModule] takes SPIR-V
	ConcurrentManaged                     // the host may touch [Managed] memory, at its address, while kernels run
	RowFills                              // [FillRows]
	Cooperative                           // [Op].Options may ask for a cooperative launch
	Clusters                              // [Op].Options may ask for clusters
	Overlap                               // [Op].Options may ask for an overlapped launch
	GoKernels                             // [GoDevice]
	Float64                               // Go kernels can use float64
	Atomics64                             // Go kernels can use atomic operations on integers of 64 bits
	BlockingPrefetch                      // the runtime keeps the caller of a prefetch waiting: see [PrefetchDevice]
)

// Device is a context on one device.
type Device interface {
	// Alloc allocates size bytes, aligned for any type. The host pointer is nil
	// for [OnDevice], and the address may be 0 for [Staging].
	Alloc(kind MemoryKind, size int) (Allocation, error)
	// Pin makes whole pages of Go memory, which do not move, fit for asynchronous
	// copies. Without [PinnedArguments] it may do nothing, and the address is ignored.
	Pin(pages []byte) (Allocation, error)
	// WrapMemory takes a foreign handle of at least size bytes of device memory.
	WrapMemory(handle uintptr, size int, owned bool) (Allocation, error)

	// NewStream creates an in-order queue that can run beside the others.
	NewStream(opts StreamOptions) (Stream, error)
	// WrapStream takes a foreign in-order queue of this context.
	WrapStream(handle uintptr, opts StreamOptions, owned bool) (Stream, error)
	// WrapEvent takes a foreign event of this context. The scheduler only queries
	// and releases the result, which destroys the native event if it is owned.
	WrapEvent(handle uintptr, owned bool) (Event, error)

	// LoadModule compiles or loads code, telling its format from its bytes. A
	// compiler's refusal is a *failure.CompileError, and a format that the device
	// does not take is errors.ErrUnsupported.
	LoadModule(code []byte, opts ModuleOptions) (Module, error)

	// Handle returns the native context.
	Handle() uintptr
	// Close follows the release of everything that the device made.
	Close()
}

// Shared is the state of a native context that all its users share.
type Shared struct {
	Domain  lifetime.Domain
	Poller  poll.Poller
	Staging *stage.Pool
	Zeroer  Zeroer
	Loads   Loads
	Reports program.Reports // only a [GoDevice] uses these
}

// SharedDevice is a Device whose context others can use too. It brings its own staging
// pool, so it is never asked to allocate [Staging] memory.
type SharedDevice interface {
	Share() *Shared
}

// GoDevice is a Device that runs Go kernels. Before its events and streams tell that work is
// complete, that work's faults are in their reports, and what it has printed has been written.
// Its reports are in Go memory, unless it is a [SharedDevice].
type GoDevice interface {
	LoadGoKernel(*kernelcall.Compiled) (*kernelcall.Kernel, error)
}

// LogDevice is a GoDevice that prints through logs of its own, and not those of the reports.
type LogDevice interface {
	// LogBytes returns the pinned memory that it keeps for that.
	LogBytes() int64
}

// PrefetchDevice is a Device with [BlockingPrefetch]. The scheduler runs its prefetches on the
// host, in their turn. Its streams get a [Prefetch] only from a graph, and treat it as a [Marker].
type PrefetchDevice interface {
	// Prefetch does a [Prefetch], and waits for it.
	Prefetch(op *Op) error
}

// HostDevice is a Device whose memory is the host's, and whose work is done by goroutines.
type HostDevice interface {
	// TransferNow does a copy or a fill outside any stream, and returns when it is over. Either
	// side may be any Go memory. If ctx ends first, the transfer stays partial.
	TransferNow(ctx context.Context, op *Op) error
	// Closing says that the user has closed the device, which should now stop a kernel that
	// does not end. It may be called several times.
	Closing()
}

// MemoryKind says where an allocation is.
type MemoryKind uint8

// The kinds of memory.
const (
	OnDevice MemoryKind = iota
	Managed             // moves between the host and the device on demand
	Staging             // host memory that copies fast; no kernel sees it
)

// Allocation is memory that an adapter made or wrapped.
type Allocation struct {
	Address uint64
	Host    unsafe.Pointer
	Handle  uintptr // the native buffer, for a device without [Addresses]
	Free    func()  // may wait for the device; may be nil
	// Renew, unless it is nil, moves memory that no work uses any more to a new address, which it
	// returns. The device then catches a use of the old one, as if the memory had been freed.
	Renew func() uint64
	// ExclusiveViews says that a view with an offset reaches a kernel as a native object
	// of its own. Nothing else may use the allocation while such a kernel runs.
	ExclusiveViews bool
}

// StreamOptions describe a stream.
type StreamOptions struct {
	Priority int  // 0 is the default, and lower numbers are more urgent; clamp it
	Timed    bool // its events may be [Timed]
	Copies   bool // a hint: it gets no [Launch], [Fill] or [Replay]
}

// Stream is an in-order native queue: each operation starts after the one before
// has ended, and sees what that wrote.
type Stream interface {
	// Submit appends op, to start once each of after has been passed too. Those are
	// events of other streams. It returns an event for the end of op, or nil if kind
	// is [NoEvent]. It keeps neither op nor after, and should not allocate.
	//
	// Calls on one stream never overlap, but those on several do, also with one
	// kernel. The scheduler keeps a stream below [StreamDepth] pending operations.
	Submit(op *Op, after []Event, kind EventKind) (Event, error)
	// Idle reports whether all the work so far is complete, foreign work included.
	// It may overlap Submit.
	Idle() (bool, error)
	// Handle returns the native queue.
	Handle() uintptr
	// Close follows the end of the stream's work. Its events may be released later.
	Close()
}

// DirectStream is a Stream with short cuts for the commonest operations. Once it has taken a kernel or
// a library's call, that work can fail only with the whole device, or as a Go kernel reports.
//
// Its methods are like Submit, but use an event again. That is an [Untimed] one from this stream, which
// has been passed, and which nothing refers to any more.
type DirectStream interface {
	// LaunchDirectly appends a kernel without options. The report and the event may be nil.
	LaunchDirectly(k *kernelcall.Kernel, call *kernelcall.Call, shape *kernelcall.Shape, report *program.Report, event Event) error
	// Mark appends only the event.
	Mark(event Event) error
}

// ExclusiveStream is a Stream whose native queue is for one thread at a time.
type ExclusiveStream interface {
	// Lend calls f with the handle, and holds up the stream's other calls meanwhile.
	Lend(f func(handle uintptr) error) error
}

// StreamDepth is how many operations, waits and events a stream must take without
// blocking.
const StreamDepth = 900

// EventKind says what kind of event [Stream.Submit] returns.
type EventKind uint8

// The kinds of event.
const (
	NoEvent EventKind = iota
	Untimed
	Timed
)

// Event is the end of one operation. It is a native event, which an adapter pools if it is
// costly to make.
type Event interface {
	// Query reports whether the operation is complete, and its writes visible to the
	// host. An error means that it never will be. The scheduler queries few events, as
	// a complete one answers for the earlier ones of its stream. So if it is costly to
	// make an event visible to the host, an adapter may leave that until the first Query.
	Query() (bool, error)
	// Err returns the failure of this operation alone, after which its stream went on.
	// It is called once, when the event is known to have been passed.
	Err() error
	// Times returns how long after the end of anchor the operation ended, which may be
	// negative, and how long it ran. Both events are [Timed] and passed, and usually
	// less than a second apart. The anchor is a [Marker] on another stream.
	Times(anchor Event) (ended, took time.Duration, err error)
	// Handle returns the native event, in a form that the host can wait for.
	Handle() (uintptr, error)
	// Release ends the use of the event. Every operation that was told to wait for it
	// is over by then. The event's own operation may still be running, if a wait was given up.
	Release()
}

// ModuleOptions are what a user says about code.
type ModuleOptions struct {
	Flags      []string                      // for the runtime's compiler; refuse them if there is none
	Signatures map[string][]kernelcall.Param // by kernel, for code that does not tell
}

// Module is loaded code.
type Module interface {
	// Kernel finds a kernel, or fails with failure.ErrNotFound. It is called once
	// for each name, and leaves the first launch nothing to wait for.
	Kernel(name string) (*kernelcall.Kernel, error)
	// Kernels returns the kernels' names, sorted.
	Kernels() []string
	// Handle returns the native module.
	Handle() uintptr
	// Close releases the module and its kernels.
	Close()
}

// GraphDevice is a Device with [Graphs].
type GraphDevice interface {
	// NewGraph makes a native graph, and keeps none of nodes. With
	// errors.ErrUnsupported, the scheduler submits the operations one by one.
	NewGraph(nodes []Node) (Graph, error)
	// CaptureGraph makes a native graph of what submit puts on a private native queue, none
	// of which runs. That graph gets no Update.
	CaptureGraph(submit func(stream uintptr) error) (Graph, error)
}

// Node is an operation of a graph, in which a [Replay] is one of a captured graph.
type Node struct {
	Op    *Op
	After []int // indices of earlier nodes, each at most once
}

// Graph is a native graph, ready to be submitted by a [Replay]. Calls that concern
// one graph never overlap.
type Graph interface {
	// Update gives a node other addresses or other arguments of the same kernel, for
	// later replays only. If it fails, the scheduler makes a new graph.
	Update(node int, op *Op) error
	// Close follows the end of the graph's last replay.
	Close()
}
