// Package cufft does Fourier transforms as commands of a queue, through NVIDIA's cuFFT of CUDA 12
// or later, which it loads on demand. On device cpu and on the software device, it computes with
// gonum instead.
//
// A transform is ordered by the buffers that it uses, and if it fails, the buffer of its result
// counts as failed. It can be captured in a graph, and can be a step of [gust.Queue.Compose]. Any
// goroutine may make any call. Errors are of type [*gust.Error].
package cufft

import (
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/schedule"
	"github.com/gustgpu/gust/launch"
)

// Complex is the set of element types of a spectrum.
type Complex interface{ complex64 | complex128 }

// Sample is the set of element types of a signal.
type Sample interface{ float32 | float64 | Complex }

// Plan transforms a batch of signals with elements of type X into spectra with elements of type F,
// and back. All the queues of its device may use it, even at the same time.
//
// The signals of a batch lie one after another in their buffer, with no gaps, and so do the
// spectra. The last dimension is the contiguous one, as in a Go array. Half of the spectrum of a
// real signal mirrors the other half, and is left out. So if the last size of a real signal is n,
// the last size of its spectrum is n/2+1.
type Plan[X Sample, F Complex] struct {
	_ [0]func()

	*plan
}

type plan struct {
	shape
	lifetime *lifetime.Object
	native   *native // nil where the host stands in for cuFFT
	host     *host
}

// shape is what a plan transforms.
type shape struct {
	sizes        []int
	batch        int
	real, double bool
	sides        [2]side // the signals and the spectra
}

// direction is which way a transform goes.
type direction int

const (
	forward direction = iota
	inverse
)

var (
	commandNames = [...]string{forward: "cufft.Forward", inverse: "cufft.Inverse"}
	errNoPlan    = failure.Nil("plan")
	useNames     = []string{"dst", "src", "the plan"}
)

// NewPlan makes a plan that transforms batch signals at once. The sizes give the extent of one
// signal, in one to three dimensions. X and F must have the same precision: F is complex64 if X is
// float32 or complex64, and otherwise complex128. Making a plan is slow, and may wait for the
// device's pending work.
func NewPlan[X Sample, F Complex](dev *gust.Device, batch int, sizes ...int) (*Plan[X, F], error) {
	op := fmt.Sprintf("plan %d transforms of %v", batch, sizes)
	if dev == nil {
		return nil, schedule.Fail(op, nil, failure.Nil("device"))
	}
	p := new(plan)
	err := p.set(reflect.TypeFor[X](), reflect.TypeFor[F](), batch, sizes)
	if err == nil {
		err = p.open(dev)
	}
	if err != nil {
		return nil, schedule.Fail(op, dev, explain(err))
	}
	return &Plan[X, F]{plan: p}, nil
}

func (s *shape) set(sample, frequency reflect.Type, batch int, sizes []int) error {
	s.sizes, s.batch, s.double = slices.Clone(sizes), batch, frequency.Kind() == reflect.Complex128
	s.real = sample.Kind() == reflect.Float32 || sample.Kind() == reflect.Float64
	switch {
	case sample != frequency && (!s.real || 2*sample.Size() != frequency.Size()):
		return failure.Invalidf("a signal of %v has no spectrum of %v; give both the same precision", sample, frequency)
	case len(sizes) < 1 || len(sizes) > 3:
		return failure.Invalidf("got %d sizes; give one to three", len(sizes))
	case batch < 1 || slices.Min(sizes) < 1:
		return failure.Invalidf("the batch and each size must be at least 1")
	}
	n := batch
	for _, size := range sizes {
		if n > math.MaxInt/int(frequency.Size())/size {
			return failure.Invalidf("no memory can hold so many elements")
		}
		n *= size
	}
	s.sides = [2]side{{n, int(sample.Size())}, {n / s.last() * s.kept(), int(frequency.Size())}}
	return nil
}

func (s *shape) last() int { return s.sizes[len(s.sizes)-1] }

// kept returns the last size of a spectrum.
func (s *shape) kept() int {
	if s.real {
		return s.last()/2 + 1
	}
	return s.last()
}

// complexSize returns the size of an element of a spectrum, in bytes.
func (s *shape) complexSize() int {
	if s.double {
		return 16
	}
	return 8
}

func (p *plan) open(dev *gust.Device) error {
	lib, err := libraryFor(dev)
	if err != nil {
		return err
	}
	p.lifetime, err = (*schedule.Device)(dev).Lifetime().New(func() (spec lifetime.Spec, err error) {
		spec.Kind = "cuFFT plan"
		if lib == nil {
			p.host = &host{shape: p.shape}
			return spec, nil
		}
		p.native, err = newNative(lib, &p.shape)
		if err != nil {
			return spec, err
		}
		return lifetime.Owned().Spec(spec.Kind, lifetime.Stalling, p.native.destroy), nil
	})
	return err
}

// SignalLen returns the number of elements of all the signals of the batch.
func (p *Plan[X, F]) SignalLen() int { return p.sides[0].length }

// SpectrumLen returns the number of elements of all the spectra of the batch.
func (p *Plan[X, F]) SpectrumLen() int { return p.sides[1].length }

// Forward submits a command that sets dst to the spectra of src. In one dimension, dst[k] is the sum of
// src[j]·exp(-2πijk/n). For complex signals dst may be src. Otherwise the two must not overlap.
func (p *Plan[X, F]) Forward(q *gust.Queue, dst launch.Span[F], src launch.Span[X]) *gust.Event {
	return (*gust.Event)(p.inner().submit((*schedule.Queue)(q), forward, dst, src))
}

// Inverse is the reverse of [Plan.Forward], but does not scale its result. So a signal that goes
// forward and back is multiplied by the product of its sizes. Inverse does not change src, unless
// src is dst. If the signal is real, src must be the spectrum of some real signal.
func (p *Plan[X, F]) Inverse(q *gust.Queue, dst launch.Span[X], src launch.Span[F]) *gust.Event {
	return (*gust.Event)(p.inner().submit((*schedule.Queue)(q), inverse, dst, src))
}

func (p *Plan[X, F]) inner() *plan {
	if p == nil {
		return nil
	}
	return p.plan
}

// check fills in the uses of a transform, and returns what is wrong with it. The plan may be nil.
func (p *plan) check(uses *transformUses, dir direction, dst, src memory.Span) error {
	to, from := &uses[0].Region, &uses[1].Region
	*to = memory.RegionOf(dst)
	*from = memory.RegionOf(src)
	uses[0].Access, uses[1].Access = memory.Overwrite, memory.Read
	if p == nil {
		return errNoPlan
	}
	uses[2].Lifetime = p.lifetime
	if err := p.sides[1-dir].check("dst", to); err != nil {
		return err
	}
	if err := p.sides[dir].check("src", from); err != nil {
		return err
	}
	if to.Overlaps(*from) && (p.real || to.Address != from.Address) {
		return errOverlap
	}
	return nil
}

// side is all the signals of a batch, or all the spectra.
type side struct{ length, element int }

func (s side) check(name string, r *memory.Region) error {
	switch {
	case r.Err != nil:
		return fmt.Errorf("%s: %w", name, r.Err)
	case r.Size != s.length*s.element:
		return failure.Invalidf("%s has %d elements, but the plan needs %d; slice it to match", name, r.Size/s.element, s.length)
	}
	return nil
}

var errOverlap = failure.Invalidf("dst overlaps src; only a complex signal can be transformed in place, and then the two must be the same view")

// transformUses are the uses of a transform: dst, src and the plan.
type transformUses [3]memory.Use

// transform is one command of a plan, with all that it allocates.
type transform struct {
	*plan
	direction
	uses    [4]memory.Use // its transformUses, and room for scratch memory
	library schedule.LibraryCall
}

// call submits a transform, unless bad refuses it. The plan may then be nil.
func (p *plan) call(q *schedule.Queue, dir direction, uses *transformUses, bad error) *schedule.Command {
	t := &transform{plan: p, direction: dir}
	l := &t.library
	l.Name, l.Names, l.Uses = commandNames[dir], useNames, append(t.uses[:0], uses[:]...)
	switch {
	case p == nil:
	case p.native != nil:
		l.Native, l.Scratch = t, p.native.workArea
	default:
		l.Host = t
	}
	return q.Call(l, bad)
}

// String names the plan as errors do.
func (p *Plan[X, F]) String() string { return p.lifetime.String() }

// Close destroys the plan once the commands and the graphs that use it have ended.
func (p *Plan[X, F]) Close() error { return schedule.Close(p.lifetime) }
