package cuda

import (
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/launch"
)

// Word is a type that a stream can wait on and write.
type Word interface {
	~int32 | ~uint32 | ~int64 | ~uint64
}

// Comparison is what a word must be, next to a value, for a wait to end.
type Comparison uint8

// The comparisons.
const (
	// AtLeast is cyclic: word-value, taken as signed, is not negative. So a counter
	// may wrap around.
	AtLeast     Comparison = iota
	Equal                  // word == value
	AnyBitSet              // word&value != 0
	AnyBitClear            // ^(word|value) != 0: some bit is clear in both
)

func (c Comparison) String() string {
	return nameOf(c, "at least", "equal", "any bit set", "any bit clear")
}

var comparisons = []uint32{driver.StreamWaitValueGeq, driver.StreamWaitValueEq, driver.StreamWaitValueAnd, driver.StreamWaitValueNor}

// ValueStep is a wait on a word of memory or a write to one, for [Stream.Values].
type ValueStep struct {
	word  memory.Region
	value uint64
	flags uint32
	wait  bool
	err   error
}

// AwaitValue holds up a stream until word, which is one element of a [Buffer] or
// a [Pinned], compares with value.
//
// The driver does not see that dependency. What releases the wait must not need
// the driver to load a module or free memory first, nor be queued on the device
// behind it, as can happen with more than 8 busy streams. Prefer an [Event]
// wherever the producer is a stream.
func AwaitValue[T Word](word launch.Span[T], comparison Comparison, value T) ValueStep {
	step := WriteValue(word, value)
	step.wait = true
	if step.err == nil {
		step.flags, step.err = native(comparisons, comparison)
	}
	return step
}

// WriteValue stores value in word, after the stream's earlier writes are visible.
// CUDA 12 and later refuse a write without that barrier.
func WriteValue[T Word](word launch.Span[T], value T) ValueStep {
	step := ValueStep{word: memory.RegionOf(word), value: uint64(value) & (1<<(8*memory.SizeOf[T]()) - 1)}
	step.err = step.word.Err
	if step.err == nil && memory.Len[T](step.word) != 1 {
		step.err = failure.Invalidf("the word has %d elements; give a view of one", memory.Len[T](step.word))
	}
	return step
}

// Flushed returns a wait that also makes visible what other devices, such as a
// network card, wrote before the word. Few devices have that.
func (v ValueStep) Flushed() ValueStep {
	v.flags |= driver.StreamWaitValueFlush
	if !v.wait && v.err == nil {
		v.err = failure.Invalidf("Flushed is for waits")
	}
	return v
}

// maxValueSteps is the driver's limit for one batch.
const maxValueSteps = 255

// Values submits up to 255 waits and writes, which happen in order.
func (s *Stream) Values(steps ...ValueStep) error {
	return fail("wait on or write values", s, s.submit(func(seq uint64) error {
		batch, err := s.cu.device.batch(steps, func(object *lifetime.Object) error { return s.use(object, seq) })
		if len(batch) == 0 {
			return err
		}
		err = s.core.Lib.StreamBatchMemOp(s.handle, uint32(len(batch)), &batch[0], 0)
		return hint(err, driver.ErrInvalidValue, "the words must be in device or pinned memory, and not in managed memory")
	}))
}

// batch checks steps, and puts them in the driver's form.
func (d *Device) batch(steps []ValueStep, use func(*lifetime.Object) error) ([]driver.StreamBatchMemOpParams, error) {
	if len(steps) > maxValueSteps {
		return nil, failure.Invalidf("%d steps: the driver takes at most %d at once; split them", len(steps), maxValueSteps)
	}
	batch := make([]driver.StreamBatchMemOpParams, len(steps))
	for i, step := range steps {
		err := step.check(d)
		if err == nil {
			err = use(step.word.Lifetime)
		}
		if err != nil {
			return nil, failure.Newf(err, "step %d: %w", i+1, err)
		}
		// Waits and writes have one layout, and a narrow value starts where a wide one does.
		p := batch[i].WaitValue()
		p.Operation, p.Address, p.Flags, *p.Value64() = step.operation(), driver.DevicePtr(step.word.Address), step.flags, step.value
	}
	return batch, nil
}

func (v *ValueStep) check(d *Device) error {
	switch {
	case v.err != nil:
		return v.err
	case v.word.Lifetime == nil:
		return failure.Invalidf("it is empty; make it with AwaitValue or WriteValue")
	case v.wait && v.flags&driver.StreamWaitValueFlush != 0:
		return d.require(driver.DeviceAttributeCanFlushRemoteWrites, "the flushing of remote writes")
	case v.wait && v.flags == driver.StreamWaitValueNor:
		return d.require(driver.DeviceAttributeCanUseStreamWaitValueNor, "waits for AnyBitClear")
	}
	return nil
}

func (v *ValueStep) operation() driver.StreamBatchMemOpType {
	switch wide := v.word.Size == 8; {
	case v.wait && wide:
		return driver.StreamMemOpWaitValue64
	case v.wait:
		return driver.StreamMemOpWaitValue32
	case wide:
		return driver.StreamMemOpWriteValue64
	}
	return driver.StreamMemOpWriteValue32
}
