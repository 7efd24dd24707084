package softgpu

import (
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
)

// Nothing announces a store by the host, so a wait on a value polls, at
// intervals that grow from the first of these to the second.
const minPollInterval, maxPollInterval = 10 * time.Microsecond, time.Millisecond

// A word is four or eight aligned bytes of memory. It is accessed atomically,
// since its purpose is to be watched from elsewhere.
type word []byte

func (w word) load() uint64 {
	if len(w) == 4 {
		return uint64(atomic.LoadUint32((*uint32)(unsafe.Pointer(&w[0]))))
	}
	return atomic.LoadUint64((*uint64)(unsafe.Pointer(&w[0])))
}

func (w word) store(v uint64) {
	if len(w) == 4 {
		atomic.StoreUint32((*uint32)(unsafe.Pointer(&w[0])), uint32(v))
	} else {
		atomic.StoreUint64((*uint64)(unsafe.Pointer(&w[0])), v)
	}
}

// A valueWrite is the operation that stores a word.
type valueWrite struct {
	word  word
	value uint64
}

func (w valueWrite) run(*Driver) error {
	w.word.store(w.value)
	return nil
}

// A valueWait is the operation that holds its stream until a word passes a test.
type valueWait struct {
	word  word
	value uint64
	test  uint32
}

func (w valueWait) passes() bool {
	// With the word in the top bits, one set of tests serves both widths.
	shift := 64 - 8*len(w.word)
	have, want := w.word.load()<<shift, w.value<<shift
	switch w.test {
	case driver.StreamWaitValueEq:
		return have == want
	case driver.StreamWaitValueAnd:
		return have&want != 0
	case driver.StreamWaitValueNor:
		return ^(have|want)>>shift != 0
	default:
		return int64(have-want) >= 0 // cyclic, so that a counter may wrap
	}
}

func (w valueWait) run(d *Driver) error {
	for pause := minPollInterval; !w.passes() && d.healthy.Err() == nil; pause = min(2*pause, maxPollInterval) {
		time.Sleep(pause)
	}
	return nil
}

// submitOnWord submits the operation that build makes for the word at addr.
func (d *Driver) submitOnWord(scope driver.Context, on driver.Stream, addr driver.DevicePtr, width uint64, flagsValid bool, build func(word) operation) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	s, err := d.admit(scope, on)
	if err != nil {
		return err
	}
	w, err := d.memory.bytes(uint64(addr), width)
	if err != nil || uint64(addr)%width != 0 || !flagsValid {
		return driver.ErrInvalidValue
	}
	s.submit(build(w))
	return nil
}

func (d *Driver) waitValue(scope driver.Context, on driver.Stream, addr driver.DevicePtr, width, value uint64, flags uint32) error {
	return d.submitOnWord(scope, on, addr, width, flags <= driver.StreamWaitValueNor, func(w word) operation {
		return valueWait{w, value, flags}
	})
}

func (d *Driver) writeValue(scope driver.Context, on driver.Stream, addr driver.DevicePtr, width, value uint64, flags uint32) error {
	return d.submitOnWord(scope, on, addr, width, flags <= driver.StreamWriteValueNoMemoryBarrier, func(w word) operation {
		return valueWrite{w, value}
	})
}

// StreamWaitValue32 implements cuStreamWaitValue32.
func (d *Driver) StreamWaitValue32(scope driver.Context, on driver.Stream, addr driver.DevicePtr, value, flags uint32) error {
	return d.waitValue(scope, on, addr, 4, uint64(value), flags)
}

// StreamWaitValue64 implements cuStreamWaitValue64.
func (d *Driver) StreamWaitValue64(scope driver.Context, on driver.Stream, addr driver.DevicePtr, value uint64, flags uint32) error {
	return d.waitValue(scope, on, addr, 8, value, flags)
}

// StreamWriteValue32 implements cuStreamWriteValue32.
func (d *Driver) StreamWriteValue32(scope driver.Context, on driver.Stream, addr driver.DevicePtr, value, flags uint32) error {
	return d.writeValue(scope, on, addr, 4, uint64(value), flags)
}

// StreamWriteValue64 implements cuStreamWriteValue64.
func (d *Driver) StreamWriteValue64(scope driver.Context, on driver.Stream, addr driver.DevicePtr, value uint64, flags uint32) error {
	return d.writeValue(scope, on, addr, 8, value, flags)
}
