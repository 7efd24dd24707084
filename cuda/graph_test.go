package cuda_test

import (
	"errors"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/launch"
)

// store opens a gate, or sets any other word that the device watches.
func store(word *cuda.Pinned[uint32], value uint32) { atomic.StoreUint32(&word.Data()[0], value) }

// chain adds each op after the one before, and returns their nodes.
func chain(r *cudatest.Rig, g *cuda.Graph, ops ...cuda.Op) (nodes []*cuda.Node) {
	r.T.Helper()
	for i, op := range ops {
		nodes = append(nodes, cudatest.Must(g.Add(op, nodes[max(i-1, 0):]...))(r.T))
	}
	return nodes
}

func newGraph(r *cudatest.Rig) *cuda.Graph { return cudatest.Keep(r.Cu.NewGraph())(r.T) }

func countOp(r *cudatest.Rig, total *cuda.Buffer[uint32], n int) cuda.Op {
	return cuda.KernelOp(launch.Grid(n).Block(1), r.Kernel("count").With(total))
}

// watched returns a buffer of one word, and a channel that its release closes.
func watched(r *cudatest.Rig) (*cuda.Buffer[uint32], chan struct{}) {
	released := make(chan struct{})
	backing := cudatest.Upload[uint32](r, 0)
	return cudatest.Keep(cuda.WrapBuffer[uint32](r.Cu, backing.Handle(), 1, cuda.ReleasedBy(func() { close(released) })))(r.T), released
}

func TestEveryKindOfNode(t *testing.T) {
	r := cudatest.New(t)
	g, child := newGraph(r), newGraph(r)
	total, host := cudatest.Upload[uint32](r, 0), cudatest.Keep(cuda.AllocPinned[uint32](r.Cu, 2))(t)
	chain(r, child, countOp(r, total, 20))
	var seen uint32
	chain(r, g,
		cuda.FillOp(total, 100), countOp(r, total, 3), cuda.Op{}, cuda.ChildOp(child), cuda.CopyOp(host.Slice(0, 1), total),
		cuda.HostOp(func() error { seen = host.Data()[0]; return nil }),
		cuda.ValuesOp(cuda.AwaitValue(total, cuda.Equal, 123), cuda.WriteValue(host.Slice(1, 2), 9)),
		countOp(r, total, 0), cuda.CopyOp(total.Slice(0, 0), total.Slice(0, 0)), cuda.FillOp(total.Slice(0, 0), 1), cuda.ValuesOp())
	r.OK(child.Close(), r.S.LaunchGraph(instance(r, g)), r.S.Wait(r.Ctx))
	equal(t, []uint32{seen, host.Data()[1], uint32(cudatest.Must(g.Len())(t))}, 123, 9, 11)

	var dot strings.Builder
	r.OK(g.WriteDOT(&dot))
	if text := dot.String(); !strings.HasPrefix(text, "digraph") || !strings.Contains(text, "count") || strings.Count(text, "->") < 10 {
		t.Errorf("the DOT lacks its nodes or edges:\n%s", text)
	}
}

func TestBadNodes(t *testing.T) {
	r := cudatest.New(t)
	g, other := newGraph(r), newGraph(r)
	b, closed := cudatest.Upload(r, 1.0, 2), cudatest.Upload[uint32](r, 0)
	r.OK(closed.Close())
	for want, op := range map[string]cuda.Op{
		"count: got 0 arguments": cuda.KernelOp(one, r.Kernel("count").With()),
		"Kernel.With":            cuda.KernelOp(one, launch.Call{}),
		"view of one to match":   cuda.CopyOp(b, b.Slice(0, 1)),
		"capture a Fill":         cuda.FillOp(b, 0.1),
		"function is nil":        cuda.HostOp(nil),
		"event is nil":           cuda.RecordOp(nil),
		"graph is nil":           cuda.ChildOp(nil),
		"does not allocate":      cuda.FreeOp(b),
		"NewCondition":           cuda.WhileOp(1),
		"0 bodies":               cuda.SwitchOp(1, 0),
	} {
		fails(t, errOf(g.Add(op)), cuda.ErrInvalid, "add "+op.String(), want)
	}
	fails(t, errOf(g.Add(countOp(r, closed, 1))), cuda.ErrClosed, "argument 1")
	foreign := chain(r, other, cuda.Op{})[0]
	fails(t, errOf(g.Add(cuda.Op{}, foreign)), cuda.ErrInvalid, "another graph")
	fails(t, errOf(g.Add(cuda.Op{}, nil)), cuda.ErrInvalid, "nil")
	equal(t, []int{cudatest.Must(g.Len())(t)}, 0)

	node := chain(r, g, cuda.FillOp(b, 0))[0]
	cudatest.Must(g.Add(cuda.Op{}, node, node))(t)
	x := instance(r, g)
	fails(t, x.Set(foreign, cuda.Op{}), cuda.ErrInvalid, "not one of the graph")
	fails(t, x.Set(node, cuda.Op{}), cuda.ErrInvalid, "fill node", "cannot become an empty node")
	r.OK(g.Close(), x.Close())
	fails(t, errOf(g.Add(cuda.Op{})), cuda.ErrClosed)
	fails(t, r.S.LaunchGraph(x), cuda.ErrClosed)
	fails(t, x.SetEnabled(node, false), cuda.ErrClosed)
}

func TestGraphKeepsWhatItUses(t *testing.T) {
	r := cudatest.New(t)
	b, released := watched(r)
	out := cudatest.Upload[uint32](r, 0)
	module := cudatest.Must(r.Cu.LoadModule(cudatest.PTX, nil))(t)
	count := cudatest.Must(module.Kernel("count"))(t)
	child := cudatest.Must(r.Cu.Capture(func(s *cuda.Stream) error {
		return errors.Join(s.Launch(one, count.With(b)), cuda.Copy(s, out, b))
	}))(t)
	r.OK(b.Close(), module.Close())
	g := newGraph(r)
	chain(r, g, cuda.ChildOp(child))
	x := instance(r, g)
	r.OK(child.Close(), g.Close())
	runtime.GC()
	r.Pending(cudatest.Channel(released))

	r.OK(r.S.UploadGraph(x))
	open := r.Gate(r.S)
	r.OK(r.S.LaunchGraph(x), x.Close())
	r.Pending(cudatest.Channel(released))
	open()
	equal(t, cudatest.Download(r, out), 1)
	r.OK(cudatest.Channel(released)(r.Ctx))
}

func TestChangingNodes(t *testing.T) {
	r := cudatest.New(t)
	g, small, large := newGraph(r), newGraph(r), newGraph(r)
	a, b, c := cudatest.Upload[uint32](r, 0), cudatest.Upload[uint32](r, 0), cudatest.Upload[uint32](r, 0)
	chain(r, small, countOp(r, a, 1))
	chain(r, large, countOp(r, a, 50))
	var calls []int
	call := func(n int) cuda.Op { return cuda.HostOp(func() error { calls = append(calls, n); return nil }) }
	nodes := chain(r, g, cuda.FillOp(a, 100), countOp(r, a, 2), cuda.ChildOp(small), cuda.CopyOp(b, a), call(1), cuda.ValuesOp(cuda.WriteValue(a, 7)))
	x := instance(r, g)
	r.OK(r.S.LaunchGraph(x))
	for i, op := range []cuda.Op{cuda.FillOp(a, 200), countOp(r, a, 4), cuda.ChildOp(large), cuda.CopyOp(c, a), call(2), cuda.ValuesOp(cuda.WriteValue(a, 8))} {
		r.OK(x.Set(nodes[i], op))
	}
	r.OK(r.S.LaunchGraph(x))
	equal(t, []uint32{cudatest.Download(r, a)[0], cudatest.Download(r, b)[0], cudatest.Download(r, c)[0]}, 8, 103, 254)
	equal(t, calls, 1, 2)

	// The graph changes apart from its executable, which outlives it.
	r.OK(nodes[0].Set(cuda.FillOp(a, 300)), r.S.LaunchGraph(instance(r, g)), g.Close(), x.SetEnabled(nodes[1], false), r.S.LaunchGraph(x))
	equal(t, []uint32{cudatest.Download(r, b)[0], cudatest.Download(r, c)[0]}, 303, 250)
}

func TestUpdatesKeepOldBuffersForPendingLaunches(t *testing.T) {
	r := cudatest.New(t)
	for _, byNode := range []bool{false, true} {
		old, released := watched(r)
		next := cudatest.Upload[uint32](r, 0)
		var x *cuda.Executable
		var update func() error
		if byNode {
			g := newGraph(r)
			node := chain(r, g, countOp(r, next, 1))[0]
			x, update = instance(r, g), func() error { return x.Set(node, countOp(r, next, 5)) }
			r.OK(x.Set(node, countOp(r, old, 1)))
		} else {
			g := cudatest.Keep(r.Cu.Capture(counting(r, next, 5)))(t)
			x, update = captured(r, counting(r, old, 1)), func() error { return x.Update(g) }
		}
		r.OK(r.S.UploadGraph(x))
		open := r.Gate(r.S)
		r.OK(r.S.LaunchGraph(x), update(), old.Close())
		r.Pending(cudatest.Channel(released))
		open()
		r.OK(cudatest.Channel(released)(r.Ctx), r.S.LaunchGraph(x))
		equal(t, cudatest.Download(r, next), 5)
		fails(t, x.Update(newGraph(r)), cuda.ErrInvalid, "nodes or their order differ", "instantiate")
	}
}

func TestEventNodes(t *testing.T) {
	r := cudatest.New(t)
	g, producer := newGraph(r), r.Stream()
	before, after, unused := r.Event(), r.Event(), r.Event()
	nodes := chain(r, g, cuda.AfterOp(unused), countOp(r, cudatest.Upload[uint32](r, 0), 1), cuda.RecordOp(unused))
	r.OK(nodes[0].Set(cuda.AfterOp(before)), nodes[2].Set(cuda.RecordOp(after)))
	equal(t, []*cuda.Event{nodes[0].Event(), nodes[1].Event(), nodes[2].Event()}, before, nil, after)
	x := instance(r, g)
	r.OK(r.S.LaunchGraph(x), after.Wait(r.Ctx))

	open := r.Gate(producer)
	r.OK(producer.Record(before), r.S.LaunchGraph(x))
	r.Pending(after.Wait)
	open()
	r.OK(after.Wait(r.Ctx))

	// A waiter keeps its recording when a launch makes the next.
	open = r.Gate(producer)
	r.OK(producer.Record(unused))
	earlier := unused.Done()
	r.OK(x.Set(nodes[0], cuda.AfterOp(after)), x.Set(nodes[2], cuda.RecordOp(unused)), r.S.LaunchGraph(x), unused.Wait(r.Ctx))
	r.Pending(cudatest.Channel(earlier))
	open()
	r.OK(cudatest.Channel(earlier)(r.Ctx))
}

func TestTimingInsideACapture(t *testing.T) {
	r := cudatest.New(t)
	timed := &cuda.EventOptions{Timed: true}
	start, end := cudatest.Keep(r.Cu.NewEvent(timed))(t), cudatest.Keep(r.Cu.NewEvent(timed))(t)
	count := counting(r, cudatest.Upload[uint32](r, 0), 100)
	r.OK(r.S.LaunchGraph(captured(r, func(s *cuda.Stream) error {
		return errors.Join(errOf(s.Add(cuda.RecordOp(start))), count(s), errOf(s.Add(cuda.RecordOp(end))))
	})), end.Wait(r.Ctx))
	if d := cudatest.Must(end.Since(start))(t); d <= 0 {
		t.Errorf("the kernel took %v", d)
	}
	fails(t, errOf(r.S.Add(cuda.Op{})), cuda.ErrInvalid, "Context.Capture")
}

func TestAllocationNodes(t *testing.T) {
	r := cudatest.New(t)
	g, out := newGraph(r), cudatest.Upload[uint32](r, 0, 0)
	scratch, last, err := cuda.AllocIn[uint32](g, 2)
	r.OK(err)
	for _, op := range []cuda.Op{cuda.FillOp(scratch, 5), countOp(r, scratch, 2), cuda.CopyOp(out, scratch)} {
		last = cudatest.Must(g.Add(op, last))(t)
	}
	fails(t, errOf(g.Instantiate()), cuda.ErrInvalid, "FreeOp")
	fails(t, cuda.Fill(r.S, scratch, 0), cuda.ErrInvalid, "only inside the graph")
	fails(t, errOf(newGraph(r).Add(cuda.FillOp(scratch, 0))), cuda.ErrInvalid, "only inside the graph")
	fails(t, errOf(g.Add(cuda.FreeOp(scratch.Slice(1, 2)), last)), cuda.ErrInvalid, "whole buffer")
	cudatest.Must(g.Add(cuda.FreeOp(scratch), last))(t)
	fails(t, errOf(g.Add(cuda.FillOp(scratch, 0))), cuda.ErrClosed)
	fails(t, errOf(newGraph(r).Add(cuda.ChildOp(g))), errors.ErrUnsupported, "add those to the parent")

	x := instance(r, g)
	if _, err := g.Instantiate(); err == nil || !strings.Contains(err.Error(), "one executable at a time") {
		t.Errorf("a second executable: %v", err)
	}
	r.OK(r.S.LaunchGraph(x), r.S.LaunchGraph(x))
	equal(t, cudatest.Download(r, out), 7, 5)
}

func TestConditionalNodes(t *testing.T) {
	r := cudatest.New(t)
	steer := kernelIn(r, "steer.ptx", "steer", nil)
	for name, test := range map[string]struct {
		op   func(cuda.Condition) cuda.Op
		want []uint32 // for a condition of 0, 1, 2 and 3
	}{
		"if":      {cuda.IfOp, []uint32{0, 1, 1, 1}},
		"if-else": {cuda.IfElseOp, []uint32{2, 1, 1, 1}},
		"switch":  {func(c cuda.Condition) cuda.Op { return cuda.SwitchOp(c, 3) }, []uint32{1, 2, 3, 0}},
	} {
		g, word, total := newGraph(r), cudatest.Upload[uint32](r, 0), cudatest.Upload[uint32](r, 0)
		c := cudatest.Must(g.NewCondition(0))(t)
		fails(t, errOf(g.Instantiate()), cuda.ErrInvalid, "no node takes")
		node := chain(r, g, cuda.FillOp(total, 0), cuda.KernelOp(one, steer.With(c, word, 0)), test.op(c))[2]
		for i, body := range node.Bodies() {
			chain(r, body, countOp(r, total, i+1))
			fails(t, errOf(body.Instantiate()), cuda.ErrInvalid, "body")
			fails(t, body.Close(), cuda.ErrInvalid, "body")
		}
		fails(t, errOf(g.Add(cuda.IfOp(c))), cuda.ErrInvalid, "has a node already")
		x := instance(r, g)
		for value, want := range test.want {
			r.OK(cuda.Fill(r.S, word, uint32(value)), r.S.LaunchGraph(x))
			if got := cudatest.Download(r, total)[0]; got != want {
				t.Errorf("%s with %d counted %d, want %d", name, value, got, want)
			}
		}
	}
}

func TestNestedLoopsInACapture(t *testing.T) {
	r := cudatest.New(t)
	steer := kernelIn(r, "steer.ptx", "steer", nil)
	i, j, total := cudatest.Upload[uint32](r, 0), cudatest.Upload[uint32](r, 0), cudatest.Upload[uint32](r, 0)
	x := captured(r, func(s *cuda.Stream) error {
		outer := cudatest.Must(s.Graph().NewCondition(1))(t)
		r.OK(cuda.Fill(s, i, 3))
		rows := cudatest.Must(s.Add(cuda.WhileOp(outer)))(t).Bodies()[0]
		inner := cudatest.Must(rows.NewCondition(0))(t)
		columns := chain(r, rows, cuda.KernelOp(one, steer.With(inner, j, 4)), cuda.WhileOp(inner), cuda.KernelOp(one, steer.With(outer, i, -1)))[1].Bodies()[0]
		chain(r, columns, cuda.ChildOp(cudatest.Keep(r.Cu.Capture(func(s *cuda.Stream) error {
			return errors.Join(counting(r, total, 1)(s), s.Launch(one, steer.With(inner, j, -1)))
		}))(t)))
		return counting(r, total, 100)(s)
	})
	r.OK(r.S.LaunchGraph(x), r.S.LaunchGraph(x))
	equal(t, cudatest.Download(r, total), 2*(3*4+100))
}

func TestOneGraphFromManyGoroutines(t *testing.T) {
	r := cudatest.New(t)
	g, total := newGraph(r), cudatest.Upload[uint32](r, 0)
	const n = 8
	each := func(f func(i int) error) {
		var group sync.WaitGroup
		errs := make([]error, n)
		for i := range n {
			group.Go(func() { errs[i] = f(i) })
		}
		group.Wait()
		r.OK(errs...)
	}
	nodes, streams, op := make([]*cuda.Node, n), make([]*cuda.Stream, n), countOp(r, total, 1)
	for i := range streams {
		streams[i] = r.Stream()
	}
	each(func(i int) (err error) { nodes[i], err = g.Add(op); return err })
	x := instance(r, g)
	each(func(i int) error {
		return errors.Join(x.Set(nodes[i], op), streams[i].LaunchGraph(x), streams[i].Wait(r.Ctx))
	})
	equal(t, cudatest.Download(r, total), n*n)
}

func TestWrappedGraphs(t *testing.T) {
	r := cudatest.New(t)
	lib, total := r.Cu.Lib(), cudatest.Upload[uint32](r, 0)
	g := cudatest.Keep(r.Cu.WrapGraph(cudatest.Must(lib.GraphCreate(0))(t), cuda.Owned()))(t)
	chain(r, g, countOp(r, total, 4))
	x := cudatest.Keep(r.Cu.WrapExecutable(cudatest.Must(lib.GraphInstantiate(g.Handle(), 0))(t), cuda.Owned()))(t)
	r.OK(r.S.LaunchGraph(x), lib.GraphLaunch(x.Handle(), r.S.Handle()))
	equal(t, cudatest.Download(r, total), 8)
}

func TestGraphLaunchDoesNotAllocate(t *testing.T) {
	r := cudatest.New(t)
	if isSoftware(r.Cu) {
		t.Skip("the software driver allocates")
	}
	x := captured(r, counting(r, cudatest.Upload[uint32](r, 0), 1))
	if n := testing.AllocsPerRun(100, func() { _ = r.S.LaunchGraph(x) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
