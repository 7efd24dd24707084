package cpu

import (
	"fmt"
	"math"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/cpukernel"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/program"
)

func (d *device) LoadGoKernel(compiled *kernelcall.Compiled) (*kernelcall.Kernel, error) {
	load := d.loadGoCode
	if !cpukernel.Has(compiled) {
		load = d.loadAsPTX
	}
	k, err := load(compiled)
	if err != nil {
		return nil, fmt.Errorf("load the Go kernel %s: %w", compiled.Name, err)
	}
	k.Name, k.Params, k.Compiled, k.Prints = compiled.Name, compiled.Unloaded.Params, compiled, compiled.Unloaded.Prints
	if compiled.Block != [3]int{} {
		k.Limits.Preferred, k.Limits.Required = 0, compiled.Block
	}
	return k, nil
}

// goKernel is a kernel that runs as Go code.
type goKernel struct {
	occupancy
	device *device
	name   string
	code   *cpukernel.Kernel
	_      [64]byte // a submitter reads the fields above, and a stream's goroutine writes those below
	// threadTime holds the bits of the nanoseconds that a thread is expected to take, which are 0 at first.
	threadTime atomic.Uint64
	// spins says that its blocks have waited for each other. They usually wait for earlier ones, and so should start in order.
	spins atomic.Bool
	_     [64]byte
}

func (d *device) loadGoCode(compiled *kernelcall.Compiled) (*kernelcall.Kernel, error) {
	code, err := cpukernel.Prepare(compiled)
	if err != nil {
		return nil, err
	}
	limits := code.Limits
	limits.Shared = min(limits.Shared, max(d.info.MaxSharedPerBlock-code.SharedBytes, 0))
	return &kernelcall.Kernel{Limits: limits, Handle: lastHandle.Add(1), Native: &goKernel{device: d, name: compiled.Name, code: code}}, nil
}

func (k *goKernel) Resources() (kernelcall.Resources, error) {
	return kernelcall.Resources{Local: k.code.LocalBytes, StaticShared: k.code.SharedBytes}, nil
}

func (k *goKernel) pack(l *launch, op *backend.Op) error {
	l.frame.PackCompiled(&op.Call, op.Report.Address)
	return k.checkAddresses(op.Kernel.Compiled.Params, l.frame.Words())
}

// checkAddresses deals with an integer that was passed for a slice or a pointer, and so has no size.
// Go code would follow it anywhere, and even an unused stray pointer can crash the collector.
func (k *goKernel) checkAddresses(params []program.Param, words []uint64) error {
	memory, at, sizes := &k.device.memory, 1, words[program.Words(params):]
	for i := range params {
		p, address := &params[i], words[at]
		switch p.Kind {
		case program.Slice:
			if address != 0 && words[at+1] == 0 && !memory.holds(address, 0) {
				words[at] = 0
			}
		case program.Pointer:
			if address != 0 && sizes[0] == 0 && (address%uint64(p.Align) != 0 || !memory.holds(address, p.Size)) {
				return failure.Invalidf("argument %d (%s): %#x is not the address of an element in the device's memory; pass a buffer", i+1, p.Name, address)
			}
			sizes = sizes[1:]
		}
		at += p.Words()
	}
	return nil
}

func (k *goKernel) perform(l *launch, t *team) {
	threads := float64(volume(l.shape.Block))
	expected := math.Float64frombits(k.threadTime.Load())
	blockTime, _ := t.do((*blocks)(l), volume(l.shape.Grid), expected*threads, k.spins.Load()) // a failure has lost the device
	if t.spun.Swap(false) {
		k.spins.Store(true)
	}
	if blockTime > 0 {
		// The estimate falls slowly, since a long launch on one core costs more than a short one on many.
		k.threadTime.Store(math.Float64bits(max(blockTime/threads, expected/2)))
	}
}

// blocks is a launch of a goKernel as a [job].
type blocks launch

func (b *blocks) run(w *worker, first, end uint64) error {
	k := b.kernel.(*goKernel)
	w.launch.Shape, w.launch.Words, w.launch.Stop = b.shape, b.frame.Words(), &k.device.lost
	if err := k.code.Run(&w.launch, &w.space, first, end); err != nil {
		k.device.loseTo(fmt.Errorf("kernel %s: %w", k.name, err))
	}
	return k.device.err()
}

// worker is what one member of a team has to itself.
type worker struct {
	team     *team // nil in a job of one part
	share    int   // of the last job that had several
	spinning bool
	launch   cpukernel.Launch
	space    cpukernel.Workspace
}

var spareWorkers sync.Pool

func getWorker() *worker {
	w, ok := spareWorkers.Get().(*worker)
	if !ok {
		w = new(worker)
		w.launch.Spin = w.spin
	}
	return w
}

func (w *worker) spin(space *cpukernel.Workspace) {
	if w.team != nil {
		first, end := space.Rest()
		w.team.spin(w, chunk{first, end})
	}
	runtime.Gosched()
}
