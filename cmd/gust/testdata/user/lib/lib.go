// Package lib is a library of generic kernels, which the test puts in a module of its own.
package lib

import (
	"math"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

const threads = 32

type number interface{ ~int32 | ~float32 }

//gust:kernel
//gust:block threads
//gust:out dst
func Map[T, U any, F interface{ Apply(T) U }](dst []U, src []T, f F) {
	if i := kernel.Global().X; i < len(dst) {
		dst[i] = f.Apply(src[i])
	}
}

// Apply reaches the kernel through a generic type and a closure.
func Apply[T, U any, F interface{ Apply(T) U }](q *gust.Queue, dst launch.Span[U], src launch.Span[T], f F) *gust.Event {
	var job interface{ run(*gust.Queue) *gust.Event } = mapping[T, U, F]{dst, src, f}
	return job.run(q)
}

type mapping[T, U any, F interface{ Apply(T) U }] struct {
	dst launch.Span[U]
	src launch.Span[T]
	f   F
}

func (m mapping[T, U, F]) run(q *gust.Queue) *gust.Event {
	call := func() launch.Call { return MapCall(m.dst, m.src, m.f) }
	return q.Launch(launch.Over(m.dst.Len()), call())
}

type negation[T number] struct{}

func (negation[T]) Apply(x T) T { return -x }

func Negate[T number](q *gust.Queue, dst, src launch.Span[T]) *gust.Event {
	return Apply(q, dst, src, negation[T]{})
}

// The library ships this instance.
var _ = Negate[float32]

// Twice has a local type, which differs with the function's type argument.
func Twice[T any, F interface{ Apply(T) T }](q *gust.Queue, dst, src launch.Span[T], f F) *gust.Event {
	type again struct{ twice[T, F] }
	return Apply(q, dst, src, again{twice[T, F]{f}})
}

type twice[T any, F interface{ Apply(T) T }] struct{ f F }

func (t twice[T, F]) Apply(x T) T { return t.f.Apply(t.f.Apply(x)) }

type Matrix[T number] struct {
	Data       []T
	Rows, Cols int
}

//gust:kernel
//gust:out to
func Transpose[T number](to, from Matrix[T]) {
	for i := range from.Rows * from.Cols {
		to.Data[i%from.Cols*to.Cols+i/from.Cols] = from.Data[i]
	}
}

var digits = "00"

var offset = 25 * float32(len(digits+digits))

func Offset() float32 { return offset }

var euler = math.Exp(1)

func Euler() float32 { return float32(euler) }
