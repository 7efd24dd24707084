package compiler

import (
	"errors"
	"slices"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/launch"
)

func TestAnOutputRecoversFromAFailure(t *testing.T) {
	t.Parallel()
	compiled, err := compileAll(loadBodies(t, `
//gust:kernel
func Spoil(x []int32) { x[0], x[1] = 7, 7; panic("no") }

//gust:kernel
//gust:out dst
func First(dst, src []int32, wide [20]int) { dst[0] = src[0] + 1 }

//gust:kernel
//gust:out dst
func One(dst []int32) { dst[0] = 1 }`, nil))
	check(t, err)
	const first, one, spoil = 0, 1, 2
	p, dev, once := launch.NewProgram(compiled.String()), gusttest.Device(t), launch.Grid(1).Block(1)
	q, err := dev.NewQueue(nil)
	check(t, err)
	defer q.Close()
	x, err := gust.Alloc[int32](dev, 2)
	check(t, err)
	defer x.Close()
	pinned, err := gust.AllocPinned[int32](dev, 2)
	check(t, err)
	defer pinned.Close()
	fail := func(memory launch.Memory) {
		t.Helper()
		if q.Launch(once, p.Call(spoil, memory)).Wait(t.Context()) == nil {
			t.Fatal("the kernel did not fault")
		}
	}

	fail(pinned)
	check(t, q.Launch(once, p.Call(one, pinned)).Wait(t.Context()))
	fail(x)
	check(t, q.Launch(once, p.Call(first, x, pinned, [20]int{})).Wait(t.Context()))
	got := make([]int32, 2)
	check(t, x.Read(t.Context(), q, got))
	if !slices.Equal(pinned.Data(), []int32{1, 0}) || !slices.Equal(got, []int32{2, 0}) {
		t.Errorf("got %v and %v", pinned.Data(), got)
	}

	fail(x)
	if err := q.Launch(once, p.Call(first, x, x.Slice(1, 2), [20]int{})).Wait(t.Context()); !errors.Is(err, gust.ErrDependency) {
		t.Errorf("a kernel that reads its output through another argument got %v", err)
	}

	capture := func(calls ...launch.Call) *gust.Graph {
		t.Helper()
		graph, err := q.Capture(func(q *gust.Queue) error {
			for _, call := range calls {
				q.Launch(once, call)
			}
			return nil
		})
		check(t, err)
		t.Cleanup(func() { check(t, graph.Close()) })
		return graph
	}
	writesFirst := capture(p.Call(one, x), p.Call(first, pinned, x, [20]int{}))
	readsFirst := capture(p.Call(first, pinned, x.Slice(1, 2), [20]int{}), p.Call(one, x))
	fail(x)
	if err := q.LaunchGraph(readsFirst).Wait(t.Context()); !errors.Is(err, gust.ErrDependency) {
		t.Errorf("a graph that reads failed memory before it is an output got %v", err)
	}
	check(t, q.LaunchGraph(writesFirst).Wait(t.Context()))
	check(t, x.Read(t.Context(), q, got))
	if !slices.Equal(pinned.Data(), []int32{2, 0}) || !slices.Equal(got, []int32{1, 0}) {
		t.Errorf("after the graph, got %v and %v", pinned.Data(), got)
	}
	pinned.Data()[1] = 5
	check(t, q.LaunchGraph(writesFirst).Wait(t.Context()))
	if pinned.Data()[1] != 5 {
		t.Error("the graph zeroed an output that had not failed")
	}
}
