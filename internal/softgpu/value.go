package softgpu

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu/machine"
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

// maxBatch is the most memory operations in one batch.
const maxBatch = 255

// A batch is the operation that waits on and writes words, one after another.
type batch struct {
	ctx   *gpuContext
	items []driver.StreamBatchMemOpParams
}

func (batch) nodeType() driver.GraphNodeType { return driver.GraphNodeTypeBatchMemOp }

func (b batch) run(x executor) error {
	for i := 0; i < len(b.items) && x.healthy.Err() == nil; i++ {
		op := decodeMemOp(&b.items[i])
		if op.width == 0 {
			continue // a barrier needs nothing, since atomic accesses are already ordered
		}
		w, err := x.memory.window(op.addr, op.width)
		if err != nil {
			return err
		}
		if op.waits {
			err = op.wait(x, w[0])
		}
		if err == nil {
			err = x.checkWord(op)
		}
		if err != nil {
			return err
		}
		if !op.waits {
			word(w[0]).store(op.value)
			x.activity.Add(1)
		}
	}
	return nil
}

func (op memOp) wait(x executor, w word) error {
	var what string
	for pause := minPollInterval; ; pause = min(2*pause, maxPollInterval) {
		epoch := x.activity.Load()
		if op.passes(w) {
			return nil
		}
		x.giveWay()
		if what == "" {
			buffer, _ := x.on.ctx.Nearest(op.addr)
			what = fmt.Sprintf("waits for the value %d at %s", op.value, buffer.At(op.addr))
		}
		if x.unstopped.Err() != nil {
			return detailed(driver.ErrLaunchTimeout, fmt.Errorf("%w while %v %s", machine.Stopped, x.on, what))
		}
		if op.addr >= deviceBase {
			if err := x.block(blockage{epoch: epoch, word: op.addr, what: what}); err != nil {
				return err
			}
		}
		time.Sleep(pause)
	}
}

// A memOp is an item of a batch, taken out of its union.
type memOp struct {
	addr, width, value uint64
	flags              uint32
	waits, valid       bool
}

func decodeMemOp(p *driver.StreamBatchMemOpParams) memOp {
	// Waits and writes have the same layout.
	fields := p.WaitValue()
	op := memOp{addr: uint64(fields.Address), width: 8, value: *fields.Value64(), flags: fields.Flags}
	switch fields.Operation {
	case driver.StreamMemOpWaitValue32:
		op.width = 4
		fallthrough
	case driver.StreamMemOpWaitValue64:
		op.waits, op.valid = true, op.flags <= driver.StreamWaitValueNor
	case driver.StreamMemOpWriteValue32:
		op.width = 4
		fallthrough
	case driver.StreamMemOpWriteValue64:
		op.valid = op.flags == 0 // since CUDA 12, a write has its barrier
	case driver.StreamMemOpBarrier:
		return memOp{valid: p.MemoryBarrier().Flags <= driver.StreamMemoryBarrierTypeGPU}
	}
	return op
}

func (op memOp) passes(w word) bool {
	// With the word in the top bits, one set of tests serves both widths.
	shift := 64 - 8*len(w)
	have, want := w.load()<<shift, op.value<<shift
	switch op.flags {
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

func (c *gpuContext) newBatch(list *driver.StreamBatchMemOpParams, count, flags uint32) (batch, error) {
	if count > maxBatch || flags != 0 {
		return batch{}, driver.ErrInvalidValue
	}
	items, err := elements(list, count)
	for i := range items {
		op := decodeMemOp(&items[i])
		if op.valid && op.width > 0 {
			r, err := c.d.regionOf(op.addr, op.width)
			op.valid = err == nil && r.kind != managedMemory && op.addr%op.width == 0
		}
		if !op.valid {
			return batch{}, driver.ErrInvalidValue
		}
	}
	return batch{c, slices.Clone(items)}, err
}

// StreamBatchMemOp implements cuStreamBatchMemOp. As the device's attributes
// say, it cannot flush remote writes.
func (d *Driver) StreamBatchMemOp(scope driver.Context, on driver.Stream, count uint32, list *driver.StreamBatchMemOpParams, flags uint32) error {
	return d.withStream(scope, on, func(s *stream) error {
		b, err := s.ctx.newBatch(list, count, flags)
		if err == nil && count > 0 {
			s.submit(b)
		}
		return err
	})
}

// memOp submits a batch of one wait or write.
func (d *Driver) memOp(scope driver.Context, on driver.Stream, kind driver.StreamBatchMemOpType, addr driver.DevicePtr, value uint64, flags uint32) error {
	var item driver.StreamBatchMemOpParams
	fields := item.WaitValue()
	fields.Operation, fields.Address, *fields.Value64(), fields.Flags = kind, addr, value, flags
	return d.StreamBatchMemOp(scope, on, 1, &item, 0)
}

// StreamWaitValue32 implements cuStreamWaitValue32.
func (d *Driver) StreamWaitValue32(scope driver.Context, on driver.Stream, addr driver.DevicePtr, value, flags uint32) error {
	return d.memOp(scope, on, driver.StreamMemOpWaitValue32, addr, uint64(value), flags)
}

// StreamWaitValue64 implements cuStreamWaitValue64.
func (d *Driver) StreamWaitValue64(scope driver.Context, on driver.Stream, addr driver.DevicePtr, value uint64, flags uint32) error {
	return d.memOp(scope, on, driver.StreamMemOpWaitValue64, addr, value, flags)
}

// StreamWriteValue32 implements cuStreamWriteValue32.
func (d *Driver) StreamWriteValue32(scope driver.Context, on driver.Stream, addr driver.DevicePtr, value, flags uint32) error {
	return d.memOp(scope, on, driver.StreamMemOpWriteValue32, addr, uint64(value), flags)
}

// StreamWriteValue64 implements cuStreamWriteValue64.
func (d *Driver) StreamWriteValue64(scope driver.Context, on driver.Stream, addr driver.DevicePtr, value uint64, flags uint32) error {
	return d.memOp(scope, on, driver.StreamMemOpWriteValue64, addr, value, flags)
}
