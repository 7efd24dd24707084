package cuda

import (
	"cmp"
	"os"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/bridge"
	"github.com/gustgpu/gust/internal/program"
)

// Each launch of a Go kernel has a report of its own, and so has each replay of a graph
// with some. The next mark of the lane takes it over, and tells of its fault.

func (l *lane) newReport(log bool) (*program.Report, error) {
	report, err := bridge.Reports(l.cu).Get(log)
	if err == nil {
		l.reports = append(l.reports, report)
	}
	return report, failed("cuMemHostAlloc", err)
}

func prints(k *backend.Kernel) bool { return k.State.(*bridge.Kernel).Prints }

func (l *lane) arguments(op *backend.Op) (*unsafe.Pointer, error) {
	if !op.Kernel.Reports {
		return l.frame.Pack(&op.Call), nil
	}
	report, err := l.newReport(prints(op.Kernel))
	if err != nil {
		return nil, err
	}
	return l.frame.PackCompiled(&op.Call, report.Address), nil
}

// Err has only a Go kernel's fault to report. Any other takes the whole context down.
func (m *mark) Err() (err error) {
	for _, report := range m.reports {
		err = cmp.Or(err, bridge.Reports(m.cu).Put(report, os.Stdout))
	}
	m.reports = m.reports[:0]
	return err
}

// relay is how the Go kernels of a graph, whose arguments are fixed, find the report of
// the replay that they are in.
type relay struct {
	pointer *program.Report // only its address is used
	log     bool
	ended   driver.Event // of the last replay
	lane    *lane
}

// prepareRelay makes a relay if one of the nodes needs it.
func (g *graph) prepareRelay(nodes []backend.Node) (err error) {
	needed := false
	for _, node := range nodes {
		if op := node.Op; op.Kind == backend.Launch && op.Kernel.Reports {
			needed, g.relay.log = true, g.relay.log || prints(op.Kernel)
		}
	}
	if !needed {
		return nil
	}
	if g.relay.pointer, err = bridge.Reports(g.cu).Get(false); err != nil {
		return failed("cuMemHostAlloc", err)
	}
	g.relay.ended, err = g.lib.EventCreate(driver.EventDisableTiming)
	return failed("cuEventCreate", err)
}

func (g *graph) closeRelay() {
	if g.relay.pointer != nil {
		_ = bridge.Reports(g.cu).Put(g.relay.pointer, os.Stdout) // nothing was reported there
	}
	if g.relay.ended != 0 {
		_ = g.lib.EventDestroy(g.relay.ended)
	}
}

func (l *lane) replay(g *graph) error {
	r := &g.relay
	if r.pointer == nil {
		return failed("cuGraphLaunch", l.lib.GraphLaunch(g.executable, l.stream))
	}
	report, err := l.newReport(r.log)
	if err != nil {
		return err
	}
	if r.lane != nil && r.lane != l { // the last replay may still follow the pointer
		if err := l.lib.StreamWaitEvent(l.stream, r.ended, 0); err != nil {
			return failed("cuStreamWaitEvent", err)
		}
	}
	if err := l.lib.StreamWriteValue64(l.stream, driver.DevicePtr(r.pointer.Address), report.Address, 0); err != nil {
		return failed("cuStreamWriteValue64", err)
	}
	if err := l.lib.GraphLaunch(g.executable, l.stream); err != nil {
		return failed("cuGraphLaunch", err)
	}
	r.lane = l
	return l.record(r.ended)
}
