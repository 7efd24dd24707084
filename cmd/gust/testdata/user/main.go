// This program has no kernels of its own. It prints what each launch leaves in y, or its error.
package main

import (
	"context"
	"fmt"
	"testing"

	"example.com/lib"
	"example.com/user/middle"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/launch"
)

type scale struct{ by float32 }

func (s scale) Apply(x float32) float32 { return s.by * x }

type shift struct{ by float32 }

func (s shift) Apply(x float32) float32 { return s.by + x }

type square struct{}

func (square) Apply(x float32) float32 { return x * x }

var weigh = middle.Call

func main() {
	dev, _ := gust.Open("soft")
	q, _ := dev.NewQueue(nil)
	x, _ := gust.AllocPinned[float32](dev, 4)
	copy(x.Data(), []float32{1, 2, 3, 4})
	show := func(name string, submit func(y launch.Span[float32]) *gust.Event) {
		y, _ := gust.Alloc[float32](dev, 4)
		submit(y)
		got := make([]float32, 4)
		err := y.Read(context.Background(), q, got)
		fmt.Println(name, got, err)
	}
	type span = launch.Span[float32]
	one := launch.Grid(1).Block(1)

	show("weigh", func(y span) *gust.Event { return q.Launch(one, weigh(y)) })
	show("euler", func(y span) *gust.Event { return q.Launch(one, middle.EulerCall(y)) })
	show("scale", func(y span) *gust.Event { return lib.Apply(q, y, x, scale{2}) })
	show("square", func(y span) *gust.Event { return lib.Twice(q, y, x, square{}) })
	show("negate", func(y span) *gust.Event { return lib.Negate(q, y, x) })
	show("literal", func(y span) *gust.Event { return lib.Apply(q, y, x, struct{ scale }{scale{3}}) })
	show("first", func(y span) *gust.Event {
		type local struct{ scale }
		return lib.Apply(q, y, x, local{scale{5}})
	})
	show("second", func(y span) *gust.Event {
		type local struct{ shift }
		return lib.Apply(q, y, x, local{shift{5}})
	})
	show("transpose", func(y span) *gust.Event {
		return q.Launch(one, lib.TransposeCall(lib.MatrixArg[float32]{Data: y, Rows: 2, Cols: 2}, lib.MatrixArg[float32]{Data: x, Rows: 2, Cols: 2}))
	})
	show("sum", func(y span) *gust.Event {
		return q.Launch(one, middle.SumCall(middle.PairArg{Matrix: lib.MatrixArg[float32]{Data: x, Rows: 2}, Extra: [2]span{nil, x}, Total: y}, struct{}{}))
	})
	// more
	fmt.Println("allocations", testing.AllocsPerRun(10, func() {
		_, _ = lib.MapCall(x, x, scale{2}), lib.MapCall(x, x, square{})
	}))
}
