package cuda

import (
	"errors"
	"os"
	"slices"
	"sync"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/failure"
	"github.com/gustgpu/gust/internal/lifetime"
	"github.com/gustgpu/gust/internal/pack"
	"github.com/gustgpu/gust/internal/poll"
	"github.com/gustgpu/gust/internal/program"
	"github.com/gustgpu/gust/launch"
)

var errNoKernel = failure.Invalidf("the call has no CUDA kernel; make it with Kernel.With, or with a function that gust build wrote")

// KernelOf returns the kernel that a call runs in this context, for [Kernel.Info] and
// [Kernel.Occupancy]. The first use of a Go kernel loads all those of its package, which
// waits as [Context.LoadModule] does; call KernelOf to have that over before the work starts.
func (cu *Context) KernelOf(call launch.Call) (*Kernel, error) {
	k, err := cu.kernelOf((*pack.Call)(&call))
	if err == nil && k.core != cu.core {
		k, err = nil, errForeign(k.life)
	}
	return k, fail("find the kernel of a call", cu, err)
}

func (cu *Context) kernelOf(c *pack.Call) (*Kernel, error) {
	switch k := c.Kernel().(type) {
	case *Kernel:
		return k, nil
	case *pack.Compiled:
		return cu.load(k)
	}
	if err := c.Err(); err != nil {
		return nil, err
	}
	return nil, errNoKernel
}

// load returns the context's form of a Go kernel.
func (cu *Context) load(compiled *pack.Compiled) (*Kernel, error) {
	if k, ok := cu.compiled.Load(compiled); ok {
		return k.(*Kernel), nil
	}
	err := holding(cu.life, func() error {
		if cu.device.info.Capability.Major < 7 {
			return failure.Newf(errors.ErrUnsupported, "a Go kernel needs compute capability 7.0, and the device has %v", cu.device.info.Capability)
		}
		module, err := cu.core.moduleOf(compiled.Program)
		if err != nil {
			return err
		}
		handle, err := reclaiming(func() (driver.Function, error) { return cu.core.lib.ModuleGetFunction(module, compiled.Symbol) })
		if err != nil {
			return err
		}
		k, err := cu.newKernel(compiled.Name, handle, cu.life, []pack.Param{pack.NewParam("", 8*program.Words(compiled.Params), pack.Struct)})
		if err != nil {
			return err
		}
		k.signature, k.prints = compiled.Signature, compiled.Prints()
		k.signature.Kernel = k
		cu.compiled.LoadOrStore(compiled, k)
		return nil
	})
	if err != nil {
		return nil, failure.Newf(err, "load the Go kernel %s: %w", compiled.Name, err)
	}
	return cu.load(compiled)
}

// moduleOf loads a program, unless it is loaded. It stays so as long as the core.
func (c *core) moduleOf(p *program.Program) (driver.Module, error) {
	c.loading.Lock()
	defer c.loading.Unlock()
	if module, ok := c.programs[p]; ok {
		return module, nil
	}
	if p.Code[program.PTX] == "" {
		return 0, failure.Newf(errors.ErrUnsupported, "it has no code for CUDA devices; run gust build again")
	}
	module, err := reclaiming(func() (driver.Module, error) {
		module, _, err := new(JITOptions).load(c.lib, []byte(p.Code[program.PTX]))
		return module, err
	})
	if err == nil {
		p.Register()
		c.programs[p] = module
	}
	return module, err
}

// mapReports allocates memory for [program.Reports].
func (c *core) mapReports(words int) ([]uint64, uint64, error) {
	slab, err := reclaiming(func() (unsafe.Pointer, error) { return c.pin(8 * words) })
	if err != nil {
		return nil, 0, err
	}
	address, err := c.lib.MemHostGetDevicePointer(slab, 0)
	return unsafe.Slice((*uint64)(slab), words), uint64(address), err
}

// inbox is a report that a stream or a graph gives to its Go kernels.
type inbox struct {
	address uint64
	log     bool

	mu     sync.Mutex
	report *program.Report // nil once it is released
	owner  *mishap         // of the stream that last used it
	lane   *poll.Lane      // and in which submission
	seq    uint64
}

func (c *core) newInbox(log bool) (*inbox, error) {
	report, err := c.reports.Get(log)
	if err != nil {
		return nil, err
	}
	return &inbox{address: report.Address, log: log, report: report}, nil
}

// use makes in a part of the submission seq of s.
func (in *inbox) use(s *Stream, seq uint64) {
	in.mu.Lock()
	known := in.owner == s.mishap
	if !known && in.owner != nil {
		in.deliver()
	}
	in.owner, in.lane, in.seq = s.mishap, s.lane, seq
	in.mu.Unlock()
	if m := s.mishap; !known {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.inboxes = append(slices.DeleteFunc(m.inboxes, func(other *inbox) bool { return other == in || !other.belongsTo(m) }), in)
	}
}

func (in *inbox) belongsTo(m *mishap) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.owner == m
}

// deliver passes on what has been reported. The caller has locked in.
func (in *inbox) deliver() {
	in.report.Flush(os.Stdout, in.lane.Reached(in.seq))
	in.owner.note(in.report.TakeFault())
}

// release follows the end of the work that uses in.
func (in *inbox) release(c *core) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if err := c.reports.Put(in.report, os.Stdout); in.owner != nil {
		in.owner.note(err)
	}
	in.report, in.owner = nil, nil
}

// collect reads the reports of the stream's Go kernels.
func (m *mishap) collect() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, in := range m.inboxes {
		if in.mu.Lock(); in.owner == m {
			in.deliver()
		}
		in.mu.Unlock()
	}
}

// takeFault is take for an error that is a Go kernel's.
func (m *mishap) takeFault() error {
	m.collect()
	if first := m.first.Load(); first != nil {
		if _, ok := errors.AsType[*launch.FaultError](*first); ok && m.first.CompareAndSwap(first, nil) {
			return *first
		}
	}
	return nil
}

// arguments lays out a call of k for the submission seq.
func (s *Stream) arguments(k *Kernel, c *pack.Call, seq uint64) (*unsafe.Pointer, error) {
	switch {
	case k.signature.Compiled == nil:
		return s.frame.Pack(c), nil
	case s.capture != nil:
		return s.capture.kept.arguments(s.cu, k, c)
	}
	own := &s.mishap.own[0]
	if k.prints {
		own = &s.mishap.own[1]
	}
	if *own == nil || k.prints { // only a log needs to know when it is idle
		if *own == nil {
			in, err := s.core.newInbox(k.prints)
			if err != nil {
				return nil, err
			}
			*own = in
		}
		(*own).use(s, seq)
	}
	return s.frame.PackCompiled(c, (*own).address), nil
}

// arguments lays out a call of kernel for a node.
func (k *kept) arguments(cu *Context, kernel *Kernel, c *pack.Call) (*unsafe.Pointer, error) {
	if kernel.signature.Compiled == nil {
		return new(pack.Frame).Pack(c), nil
	}
	i := slices.IndexFunc(k.inboxes, func(in *inbox) bool { return in.log || !kernel.prints })
	if i < 0 {
		var in *inbox
		core := cu.core
		life, err := cu.life.New(func() (spec lifetime.Spec, err error) {
			in, err = core.newInbox(kernel.prints)
			return lifetime.Spec{Kind: "kernel's report", Release: func() { in.release(core) }}, err
		})
		if err != nil {
			return nil, err
		}
		defer life.Close()
		if err := k.add(life); err != nil {
			return nil, err
		}
		i, k.inboxes = len(k.inboxes), append(k.inboxes, in)
	}
	return new(pack.Frame).PackCompiled(c, k.inboxes[i].address), nil
}
