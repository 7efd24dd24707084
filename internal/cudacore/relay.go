package cudacore

import (
	"cmp"
	"sync"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/poll"
	"github.com/gustgpu/gust/internal/core/program"
)

// Relay lets the Go kernels of a graph, whose arguments are fixed, find the report of the
// launch that they are in. It is a word that holds the address of that report, so launches
// that share a relay run one after another.
type Relay struct {
	lib     *driver.Lib
	pointer *program.Report // the word is its first
	ended   driver.Event    // of the last launch

	mu     sync.Mutex
	stream driver.Stream
	last   *program.Report // of the last launch, which is over once its uses have changed
	uses   uint64
}

// NewRelay makes a relay.
func (c *Context) NewRelay() (*Relay, error) {
	lib := c.Lib
	pointer, err := c.Reports.Get(false)
	if err != nil {
		return nil, err
	}
	ended, err := lib.EventCreate(driver.EventDisableTiming)
	if err != nil {
		pointer.Release()
		return nil, Failed("cuEventCreate", err)
	}
	return &Relay{lib: lib, pointer: pointer, ended: ended}, nil
}

// Address returns what the kernels take in place of a report's.
func (r *Relay) Address() uint64 { return r.pointer.Address }

// Close follows the end of the last launch.
func (r *Relay) Close() {
	r.pointer.Forward(r.pointer)
	r.pointer.Release()
	_ = r.lib.EventDestroy(r.ended) // it fails only on a lost device
}

// Follow makes a stream's later work wait for the relay's last launch.
func (r *Relay) Follow(stream driver.Stream) error {
	return Failed("cuStreamWaitEvent", r.lib.StreamWaitEvent(stream, r.ended, 0))
}

// LaunchGraph submits an executable graph. If that has Go kernels, they are to use report,
// and its relays are in the order of their addresses. The graph may have been launched even
// if there is an error.
func (s *Stream) LaunchGraph(x driver.GraphExec, relays []*Relay, report *program.Report) (launched bool, err error) {
	for _, r := range relays {
		r.mu.Lock()
	}
	defer func() {
		for _, r := range relays {
			r.mu.Unlock()
		}
	}()
	pointed := 0
	for err == nil && pointed < len(relays) {
		err = relays[pointed].point(s.Native, report)
		if err == nil {
			pointed++
		}
	}
	if err == nil {
		err = s.LaunchPlainGraph(x)
	}
	launched = err == nil
	for _, r := range relays[:pointed] {
		// Even after a failure, since the next launch must still follow those that this one waited for.
		err = cmp.Or(err, poll.Insist(s, func() error { return s.Record(r.ended) }))
	}
	return launched, err
}

// LaunchPlainGraph submits an executable graph that has no Go kernel.
func (s *Stream) LaunchPlainGraph(x driver.GraphExec) error {
	if s.quick.GraphLaunch(x, s.Native) == nil {
		return nil
	}
	return Failed("cuGraphLaunch", s.Lib.GraphLaunch(x, s.Native))
}

// point has the next launch on a stream use report. If it fails, r is as it was.
func (r *Relay) point(stream driver.Stream, report *program.Report) error {
	if r.last == nil || r.last.Uses() != r.uses {
		r.pointer.Forward(report)
	} else if err := r.pointInTurn(stream, report); err != nil {
		return err
	}
	r.stream, r.last, r.uses = stream, report, report.Uses()
	return nil
}

// pointInTurn is point while the last launch may be running.
func (r *Relay) pointInTurn(stream driver.Stream, report *program.Report) error {
	if stream != r.stream {
		if err := r.Follow(stream); err != nil {
			return err
		}
	}
	return Failed("cuStreamWriteValue64", r.lib.StreamWriteValue64(stream, driver.DevicePtr(r.Address()), report.Address, 0))
}
