// Package relay lets the Go kernels of a CUDA graph, whose arguments are fixed, find the
// report of the launch that they are in.
package relay

import (
	"sync"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/program"
)

// Relay is a word that holds the address of a report. Launches that share it run one
// after another.
type Relay struct {
	lib     *driver.Lib
	pointer *program.Report // the word is its first
	ended   driver.Event    // of the last launch

	mu     sync.Mutex
	stream driver.Stream
	last   *program.Report // of the last launch, which is over once its uses have changed
	uses   uint64
}

// New makes a relay in the context of lib.
func New(lib *driver.Lib, reports *program.Reports) (*Relay, error) {
	pointer, err := reports.Get(false)
	if err != nil {
		return nil, err
	}
	ended, err := lib.EventCreate(driver.EventDisableTiming)
	if err != nil {
		pointer.Release()
		return nil, err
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

// Launch calls launch, which submits to stream a graph whose kernels are to use report.
// The relays are in the order of their addresses.
func Launch(relays []*Relay, stream driver.Stream, report *program.Report, launch func() error) error {
	for _, r := range relays {
		r.mu.Lock()
	}
	defer func() {
		for _, r := range relays {
			r.mu.Unlock()
		}
	}()
	for _, r := range relays {
		if err := r.point(stream, report); err != nil {
			return err
		}
	}
	err := launch()
	for _, r := range relays {
		if failed := r.lib.EventRecord(r.ended, stream); err == nil {
			err = failed
		}
	}
	return err
}

func (r *Relay) point(stream driver.Stream, report *program.Report) error {
	idle, previous := r.last == nil || r.last.Uses() != r.uses, r.stream
	r.stream, r.last, r.uses = stream, report, report.Uses()
	if idle {
		r.pointer.Forward(report)
		return nil
	}
	if stream != previous {
		if err := r.lib.StreamWaitEvent(stream, r.ended, 0); err != nil {
			return err
		}
	}
	return r.lib.StreamWriteValue64(stream, driver.DevicePtr(r.Address()), report.Address, 0)
}
