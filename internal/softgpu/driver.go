// Package softgpu is the CUDA driver, written in Go, for devices that are
// simulated on the CPU.
//
// A [Driver] has a method for each driver call that it implements, with the
// name and signature of that method of [driver.Lib] and one more parameter in
// front: the scope, which is the context that the Lib is bound to, or zero.
// Where CUDA's documentation leaves room, a method does what NVIDIA's driver
// was measured to do, its waits and stalls included, since code that is tested
// here is going to run there.
//
// One mutex guards a Driver and all its objects. It is released while a call
// waits, and while an operation runs. A stream is a queue of operation values,
// each with the sync points of other streams that it must follow; a goroutine serves
// the queue for as long as it is not empty. Operations hold addresses, and look
// their memory up when they run, so one that outlives its memory faults.
//
// A graph's nodes hold the same values, which never change: a capture puts them
// there instead of in the queue, and an update replaces them. Launching an
// executable graph turns its nodes into one operation, a schedule.
package softgpu

import (
	"context"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/hosttime"
	"github.com/gustgpu/gust/internal/native/seam"
	"github.com/gustgpu/gust/internal/softgpu/shadow"
)

const (
	// DefaultMemory is a device's memory, in bytes, unless Options gives it.
	DefaultMemory = 1 << 30

	driverVersion = 13000
)

// Options configures a [Driver]. A field that is not positive takes its default.
type Options struct {
	// Devices is the number of devices, by default one.
	Devices int
	// Memory is the size of each device's memory in bytes, by default
	// [DefaultMemory]. Only what is allocated is taken from the host.
	Memory int64
	// Clock gives events their times, by default the host's. It must not call
	// the Driver.
	Clock func() time.Time
	// Output takes what kernels print, a call at a time, and is [os.Stdout] by default.
	Output io.Writer
	// Check turns on the search for races, missing events, reads of unwritten
	// memory, divergent barriers and waits that nothing can end.
	Check bool
	// Seed, unless zero, decides a random order of streams, blocks and warps.
	Seed uint64
}

// A Driver stands for one loaded copy of the CUDA driver. It shares no state
// with any other, and holds no goroutine while its streams are empty.
type Driver struct {
	clock   func() time.Time
	devices []*device
	memory  addressSpace

	printing sync.Mutex
	output   io.Writer

	// healthy ends with the first fault, which is its cause.
	healthy context.Context
	poison  context.CancelCauseFunc

	// unstopped ends when healthy does, or just before it if [Driver.Stop] is called.
	unstopped context.Context
	stop      context.CancelFunc

	checks bool
	chains shadow.Chains
	// host is the history of the work that the host has seen end.
	host *shadow.History
	// activity grows whenever work is submitted or may have changed memory.
	activity atomic.Uint64

	mu           sync.Mutex
	initialized  bool
	objects      map[handle]object
	stacks       map[goroutine][]*gpuContext
	pinned       budget
	reservations []*reservation

	// busy holds the streams that have work, destroyed ones included, and drained is signaled
	// when one has none left.
	busy      map[*stream]struct{}
	drained   sync.Cond
	destroyed sync.Cond   // signaled when the destruction of a context ends its wait
	streams   int         // how many have been created
	shuffler  *shuffler   // nil without a seed
	settling  int         // calls of Settle in progress
	shortages []*shortage // from FailAllocations
	doomed    []string    // the names given to FailKernel

	captures []*capture
	// captureModes holds the threads whose mode is not the default.
	captureModes     map[goroutine]driver.StreamCaptureMode
	graphAllocations []*graphAllocation
}

// New returns a driver in the state of a library that has just been loaded:
// most calls fail until [Driver.Init].
func New(opts Options) *Driver {
	if opts.Memory <= 0 {
		opts.Memory = DefaultMemory
	}
	if opts.Clock == nil {
		opts.Clock = hosttime.Now
	}
	d := &Driver{
		clock:   opts.Clock,
		output:  opts.Output,
		checks:  opts.Check,
		busy:    map[*stream]struct{}{},
		objects: map[handle]object{},
		stacks:  map[goroutine][]*gpuContext{},
		pinned:  budget{limit: max(minPinnedLimit, uint64(opts.Memory))},

		captureModes: map[goroutine]driver.StreamCaptureMode{},
	}
	healthy, poison := context.WithCancelCause(context.Background())
	d.healthy, d.poison = healthy, func(fault error) { poison(failure.Confine(fault)) }
	d.unstopped, d.stop = context.WithCancel(d.healthy)
	d.host, d.drained.L = d.newHistory(), &d.mu
	d.destroyed.L = &d.mu
	if opts.Seed != 0 {
		d.shuffler = &shuffler{random: rand.New(rand.NewPCG(opts.Seed, 0)), seed: opts.Seed, granted: sync.Cond{L: &d.mu}}
	}
	for i := range max(1, opts.Devices) {
		d.devices = append(d.devices, d.newDevice(driver.Device(i), uint64(opts.Memory)))
	}
	return d
}

// Lib returns a [driver.Lib] whose calls go to impl: a *[Driver], or a type that
// embeds one so as to override some of its methods.
func Lib(impl interface{ Live() []Resource }) *driver.Lib {
	return seam.NewLib(impl).(*driver.Lib)
}

// Init implements cuInit.
func (d *Driver) Init(_ driver.Context, flags uint32) error {
	if flags != 0 {
		return driver.ErrInvalidValue
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.initialized = true
	return nil
}

// DriverGetVersion implements cuDriverGetVersion.
func (d *Driver) DriverGetVersion(driver.Context) (int32, error) {
	return driverVersion, nil
}
