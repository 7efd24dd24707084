package softgpu_test

import (
	_ "embed"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
)

//go:embed testdata/conditions.ptx
var conditionKernels string

func (r *rig) graph() driver.Graph { return keep(r, must(r.GraphCreate(0)), r.GraphDestroy) }

func (r *rig) instantiate(g driver.Graph) driver.GraphExec {
	return keep(r, must(r.GraphInstantiate(g, 0)), r.GraphExecDestroy)
}

func (r *rig) run(e driver.GraphExec) {
	r.Helper()
	r.ok(r.GraphLaunch(e, 0))
	r.ok(r.sync(0))
}

func (r *rig) replay(g driver.Graph) {
	r.Helper()
	r.run(r.instantiate(g))
}

func (r *rig) nodes(g driver.Graph) []driver.GraphNode {
	r.Helper()
	nodes, count := make([]driver.GraphNode, 16), uint64(16)
	r.ok(r.GraphGetNodes(g, &nodes[0], &count))
	return nodes[:count]
}

// kernelNode describes one thread of a kernel with two arguments.
func kernelNode[A any, B int | driver.DevicePtr](f driver.Function, a A, b B) *driver.KernelNodeParams {
	return &driver.KernelNodeParams{Func: f, GridDimX: 1, GridDimY: 1, GridDimZ: 1, BlockDimX: 1, BlockDimY: 1, BlockDimZ: 1, KernelParams: arguments(&a, &b)}
}

func copyNode(dst, src driver.DevicePtr) *driver.Memcpy3D {
	return &driver.Memcpy3D{DstMemoryType: driver.MemoryTypeUnified, DstDevice: dst, SrcMemoryType: driver.MemoryTypeUnified, SrcDevice: src, WidthInBytes: 4, Height: 1, Depth: 1}
}

func fillNode(dst driver.DevicePtr, v uint32) *driver.MemsetNodeParams {
	return &driver.MemsetNodeParams{Dst: dst, Value: v, ElementSize: 4, Width: 1, Height: 1}
}

func TestNodesRunInDependencyOrder(t *testing.T) {
	r := newRig(t)
	g, body, c, p, digit := r.graph(), r.graph(), r.cell(), r.alloc(4), r.warm("append")
	must(r.GraphAddKernelNode(body, nil, 0, kernelNode(digit, p, 3)))
	// They are made last to first, so that only the edges can order them.
	chain := make([]driver.GraphNode, 6)
	chain[5] = must(r.GraphAddHostNode(g, nil, 0, &driver.HostNodeParams{Fn: hostFunction(), UserData: r.hosting(func(driver.Error) { c.Store(10*c.Load() + 4) })}))
	chain[4] = must(r.GraphAddMemcpyNode(g, nil, 0, copyNode(c.device(), p), r.cu))
	chain[3] = must(r.GraphAddChildGraphNode(g, nil, 0, body))
	chain[2] = must(r.GraphAddEmptyNode(g, nil, 0))
	chain[1] = must(r.GraphAddKernelNode(g, nil, 0, kernelNode(digit, p, 2)))
	chain[0] = must(r.GraphAddMemsetNode(g, nil, 0, fillNode(p, 1), r.cu))
	r.ok(r.GraphAddDependencies(g, &chain[0], &chain[1], nil, 5))
	must(r.GraphAddKernelNode(body, nil, 0, kernelNode(digit, p, 9))) // too late: g has a clone
	r.replay(g)
	equal(r, "the order", c.Load(), 1234)

	clone := keep(r, must(r.GraphClone(g)), r.GraphDestroy)
	r.ok(r.GraphMemsetNodeSetParams(must(r.GraphNodeFindInClone(chain[0], clone)), fillNode(p, 5)))
	r.replay(clone)
	equal(r, "the clone's result", c.Load(), 5234)
	equal(r, "the original's value", must(r.GraphMemsetNodeGetParams(chain[0])).Value, 1)

	path := filepath.Join(t.TempDir(), "graph.dot")
	r.ok(r.GraphDebugDotPrint(g, path, 0))
	text := string(must(os.ReadFile(path)))
	equal(r, "the arrows", strings.Count(text, "->"), 5)
	equal(r, "the kernel's name", strings.Contains(text, "append"), true)

	r.invalid(r.GraphAddDependencies(g, &chain[0], &chain[1], nil, 1))
	r.invalid(r.GraphAddDependencies(g, &chain[0], &chain[0], nil, 1))
	r.invalid(errorOf(r.GraphAddEmptyNode(clone, &chain[0], 1)))
	r.invalid(errorOf(r.GraphMemsetNodeGetParams(chain[1])))
	r.ok(r.GraphAddDependencies(g, &chain[5], &chain[0], nil, 1))
	r.invalid(errorOf(r.GraphInstantiate(g, 0)))
	r.ok(r.GraphRemoveDependencies(g, &chain[5], &chain[0], nil, 1))
	r.invalid(r.GraphRemoveDependencies(g, &chain[5], &chain[0], nil, 1))
	r.replay(g)
	equal(r, "the order without the cycle", c.Load(), 1234)
}

func TestLaunchesOfOneExecutableAreOrdered(t *testing.T) {
	r := newRig(t)
	c, digit := r.cell(), r.warm("append")
	e := r.instantiate(r.capture(func(s driver.Stream) { r.ok(r.launch(digit, s, c.device(), 1)) }))
	r.run(e)
	first, second := r.stream(), r.stream()
	open := r.gate(first)
	r.ok(r.GraphLaunch(e, first))
	r.ok(r.GraphLaunch(e, second))
	r.held(second)
	open()
	r.ok(r.sync(second))
	equal(r, "the result", c.Load(), 111)
}

func TestEventNodes(t *testing.T) {
	r := newRig(t)
	g, s, producer, c := r.graph(), r.stream(), r.stream(), r.cell()
	in, out := r.event(0), r.event(0)
	wait := must(r.GraphAddEventWaitNode(g, nil, 0, r.event(0)))
	fill := must(r.GraphAddMemsetNode(g, &wait, 1, fillNode(c.device(), 7), r.cu))
	record := must(r.GraphAddEventRecordNode(g, &fill, 1, r.event(0)))
	r.ok(r.GraphEventRecordNodeSetEvent(record, out))
	equal(r, "the recorded event", must(r.GraphEventRecordNodeGetEvent(record)), out)
	e := r.instantiate(g)
	r.run(e)
	c.Store(0)
	r.ok(r.GraphExecEventWaitNodeSetEvent(e, wait, in))

	open := r.gate(producer)
	r.ok(r.EventRecord(in, producer))
	r.ok(r.GraphLaunch(e, s))
	r.held(s)
	r.expect(r.EventQuery(out), driver.ErrNotReady)
	open()
	r.ok(r.soon(func() error { return r.EventSynchronize(out) }))
	equal(r, "the value", c.Load(), 7)
}

func TestUpdates(t *testing.T) {
	r := newRig(t)
	c, digit := r.cell(), r.warm("append")
	digits := func(values ...uint32) driver.Graph {
		return r.capture(func(s driver.Stream) {
			for _, v := range values {
				r.ok(r.launch(digit, s, c.device(), v))
			}
		})
	}
	g := digits(1, 2)
	e, nodes := r.instantiate(g), r.nodes(g)
	result := func() uint32 {
		r.run(e)
		return c.Swap(0)
	}
	r.ok(r.GraphKernelNodeSetParams(nodes[0], kernelNode(digit, c.device(), 9)))
	equal(r, "the result after the graph changed", result(), 12)
	r.ok(r.GraphExecKernelNodeSetParams(e, nodes[1], kernelNode(digit, c.device(), 3)))
	equal(r, "the result after a node's update", result(), 13)
	r.ok(r.GraphNodeSetEnabled(e, nodes[0], 0))
	r.ok(errorOf(r.GraphExecUpdate(e, digits(4, 5))))
	equal(r, "the result with a node disabled", result(), 5)
	r.ok(r.GraphNodeSetEnabled(e, nodes[0], 1))

	for want, other := range map[driver.GraphExecUpdateResult]driver.Graph{
		driver.GraphExecUpdateErrorTopologyChanged: digits(6, 7, 8),
		driver.GraphExecUpdateErrorNodeTypeChanged: r.capture(func(s driver.Stream) {
			r.ok(r.MemsetD32Async(c.device(), 0, 1, s))
			r.ok(r.launch(digit, s, c.device(), 6))
		}),
	} {
		info, err := r.GraphExecUpdate(e, other)
		r.expect(err, driver.ErrGraphExecUpdateFailure)
		equal(r, "the reason", info.Result, want)
	}

	s := r.stream()
	open := r.gate(s)
	r.ok(r.GraphLaunch(e, s))
	r.ok(r.soon(func() error { return r.GraphExecKernelNodeSetParams(e, nodes[1], kernelNode(digit, c.device(), 6)) }))
	open()
	r.ok(r.sync(s))
	equal(r, "the result of a launch before an update", c.Load(), 45)
}

// conditional adds a node whose condition is what countdown leaves of c.
func (r *rig) conditional(g driver.Graph, form driver.GraphConditionalNodeType, size uint32, c cell) (bodies []driver.Graph, countdown *driver.KernelNodeParams) {
	condition := must(r.GraphConditionalHandleCreate(g, r.cu, 0, driver.GraphCondAssignDefault))
	countdown = kernelNode(must(r.ModuleGetFunction(r.moduleOf(conditionKernels), "countdown")), condition, c.device())
	before := must(r.GraphAddKernelNode(g, nil, 0, countdown))
	p := driver.GraphNodeParams{Type: driver.GraphNodeTypeConditional}
	*p.Conditional() = driver.ConditionalNodeParams{Handle: condition, Type: form, Size: size, Ctx: r.cu}
	must(r.GraphAddNode(g, &before, nil, 1, &p))
	return unsafe.Slice(p.Conditional().GraphOut, size), countdown
}

func TestConditionalNodes(t *testing.T) {
	r := newRig(t)
	digit := r.warm("append")
	for name, tt := range map[string]struct {
		form driver.GraphConditionalNodeType
		size uint32
		want []uint32 // for each value of the condition
	}{
		"if":     {driver.GraphCondTypeIf, 1, []uint32{0, 1, 1}},
		"else":   {driver.GraphCondTypeIf, 2, []uint32{2, 1, 1}},
		"switch": {driver.GraphCondTypeSwitch, 3, []uint32{1, 2, 3, 0}},
		"while":  {driver.GraphCondTypeWhile, 1, []uint32{0, 1, 11, 111}},
	} {
		g, c, out := r.graph(), r.cell(), r.cell()
		bodies, countdown := r.conditional(g, tt.form, tt.size, c)
		for i, body := range bodies {
			n := must(r.GraphAddKernelNode(body, nil, 0, kernelNode(digit, out.device(), i+1)))
			if tt.form == driver.GraphCondTypeWhile {
				must(r.GraphAddKernelNode(body, &n, 1, countdown))
			}
		}
		e := r.instantiate(g)
		for value, want := range tt.want {
			c.Store(uint32(value) + 1)
			r.run(e)
			equal(r, "the result of "+name, out.Swap(0), want)
		}
	}
}

func TestRulesOfConditionalNodes(t *testing.T) {
	r := newRig(t)
	g := r.graph()
	r.conditional(g, driver.GraphCondTypeIf, 1, r.cell())
	r.expect(errorOf(r.GraphClone(g)), driver.ErrNotSupported)
	r.expect(errorOf(r.GraphAddChildGraphNode(r.graph(), nil, 0, g)), driver.ErrNotSupported)
	r.instantiate(g)
	r.expect(errorOf(r.GraphInstantiate(g, 0)), driver.ErrNotSupported)

	unused, p := r.graph(), new(driver.GraphInstantiateParams)
	must(r.GraphConditionalHandleCreate(unused, r.cu, 0, 0))
	r.invalid(errorOf(r.GraphInstantiateWithParams(unused, p)))
	equal(r, "the reason", p.ResultOut, driver.GraphInstantiateConditionalHandleUnused)

	hosting := r.graph()
	bodies, _ := r.conditional(hosting, driver.GraphCondTypeIf, 1, r.cell())
	r.ok(errorOf(r.GraphAddHostNode(bodies[0], nil, 0, &driver.HostNodeParams{Fn: hostFunction()})))
	r.invalid(errorOf(r.GraphInstantiateWithParams(hosting, p)))
	equal(r, "the reason", p.ResultOut, driver.GraphInstantiateNodeOperationNotSupported)
}

func TestMemoryOfGraphs(t *testing.T) {
	r := newRig(t)
	c := r.cell()
	var p driver.DevicePtr
	allocate := func(s driver.Stream) {
		p = must(r.MemAllocAsync(4, s))
		r.ok(r.MemsetD32Async(p, 7, 1, s))
	}
	g := r.capture(func(s driver.Stream) {
		allocate(s)
		r.ok(r.MemcpyDtoHAsync(c.host(), p, 4, s))
		r.ok(r.MemFreeAsync(p, s))
	})
	e := r.instantiate(g)
	for range 2 {
		r.run(e)
		equal(r, "the value", c.Swap(0), 7)
	}
	r.expect(errorOf(r.GraphClone(g)), driver.ErrNotSupported)
	r.expect(errorOf(r.GraphInstantiate(g, 0)), driver.ErrNotSupported)

	e = r.instantiate(r.capture(allocate))
	r.run(e)
	equal(r, "the value that outlives the launch", r.read(p), 7)
	r.invalid(r.GraphLaunch(e, 0))
	r.ok(r.MemFreeAsync(p, 0))
	r.run(e)
	r.ok(r.MemFree(p))

	e = keep(r, must(r.GraphInstantiate(r.capture(allocate), driver.GraphInstantiateFlagAutoFreeOnLaunch)), r.GraphExecDestroy)
	r.run(e)
	r.run(e)
	r.ok(r.MemFree(p))
}
