package softgpu_test

import (
	"errors"
	"testing"
	"time"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu"
)

// numeric returns the value of any attribute that is one number.
func numeric(n int32) *driver.LaunchAttributeValue {
	v := new(driver.LaunchAttributeValue)
	*v.Priority() = n
	return v
}

func flagged(id driver.LaunchAttributeID) driver.LaunchAttribute {
	return driver.LaunchAttribute{ID: id, Value: *numeric(1)}
}

func signalling(id driver.LaunchAttributeID, e driver.Event) driver.LaunchAttribute {
	a := driver.LaunchAttribute{ID: id}
	a.Value.ProgrammaticEvent().Event = e
	return a
}

func (r *rig) launchWith(f driver.Function, s driver.Stream, blocks uint32, p driver.DevicePtr, v uint32, attributes ...driver.LaunchAttribute) error {
	return r.LaunchKernelEx(&driver.LaunchConfig{
		GridDimX: blocks, GridDimY: 1, GridDimZ: 1, BlockDimX: 1, BlockDimY: 1, BlockDimZ: 1,
		Stream: s, Attrs: unsafe.SliceData(attributes), NumAttrs: uint32(len(attributes)),
	}, f, arguments(&p, &v), nil)
}

func TestCooperativeBlocksRunTogether(t *testing.T) {
	r := newRig(t)
	s, meet, cooperative := r.stream(), r.kernel("meet"), flagged(driver.LaunchAttributeCooperative)
	most := uint32(must(r.OccupancyMaxActiveBlocksPerMultiprocessor(meet, 1, 0)) * must(r.DeviceGetAttribute(driver.DeviceAttributeMultiprocessorCount, 0)))
	for name, launch := range map[string]func(blocks uint32, p driver.DevicePtr) error{
		"by its own call": func(blocks uint32, p driver.DevicePtr) error {
			return r.LaunchCooperativeKernel(meet, blocks, 1, 1, 1, 1, 1, 0, s, arguments(&p))
		},
		"by an attribute": func(blocks uint32, p driver.DevicePtr) error { return r.launchWith(meet, s, blocks, p, 0, cooperative) },
	} {
		p := upload(r, []uint32{0})
		r.expect(launch(most+1, p), driver.ErrCooperativeLaunchTooLarge)
		r.ok(launch(most, p))
		r.ok(r.sync(s))
		equal(r, "the count of a launch "+name, r.read(p), most)
	}
	p := upload(r, []uint32{0})
	r.replay(r.capture(func(s driver.Stream) { r.ok(r.launchWith(meet, s, most, p, 0, cooperative)) }))
	equal(r, "the count in a graph", r.read(p), most)
}

func TestOnlyCooperativeLaunchesHaveAWorkspace(t *testing.T) {
	r := newRig(t)
	f, c := r.kernel("workspace"), r.cell()
	r.ok(r.launchWith(f, 0, 1, c.device(), 0))
	r.ok(r.sync(0))
	equal(r, "the result without one", c.Load(), 0)
	r.ok(r.launchWith(f, 0, 1, c.device(), 0, flagged(driver.LaunchAttributeCooperative)))
	r.ok(r.sync(0))
	equal(r, "the result with one", c.Load()&0x7fffffff, 1)
}

func TestEventsThatPrecedeAKernelsEnd(t *testing.T) {
	for name, id := range map[string]driver.LaunchAttributeID{
		"start":   driver.LaunchAttributeLaunchCompletionEvent,
		"trigger": driver.LaunchAttributeProgrammaticEvent,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			s, follower, release, store := r.stream(), r.stream(), r.warm("release"), r.warm("store")
			e, stage, out := r.event(driver.EventDisableTiming), r.cell(), r.cell()
			r.expect(r.launchWith(store, s, 1, out.device(), 0, signalling(id, r.event(0))), driver.ErrNotSupported)
			open := r.gate(s)
			defer stage.Store(2)
			r.ok(r.launchWith(release, s, 1, stage.device(), 1, signalling(id, e)))
			r.ok(r.StreamWaitEvent(follower, e, 0))
			r.ok(r.launch(store, follower, out.device(), 7))
			r.held(follower)
			if open(); name == "trigger" {
				r.held(follower)
				stage.Store(1)
				if onHardware { // it need not act on a trigger before the kernel ends
					stage.Store(2)
				}
			}
			for start := time.Now(); out.Load() == 0 && time.Since(start) < deadlockDelay/8; {
				time.Sleep(time.Millisecond)
			}
			equal(r, "the follower's result", out.Load(), 7)
			if stage.Load() < 2 {
				r.held(s)
			}
		})
	}
}

func TestOverlappingKernelsKeepTheirOrder(t *testing.T) {
	r := newRig(t)
	c, digit := r.cell(), r.warm("append")
	e := r.event(driver.EventDisableTiming)
	work := func(s driver.Stream) {
		r.ok(r.launchWith(digit, s, 1, c.device(), 1, signalling(driver.LaunchAttributeProgrammaticEvent, e)))
		r.ok(r.launchWith(digit, s, 1, c.device(), 2, flagged(driver.LaunchAttributeProgrammaticStreamSerialization)))
	}
	s := r.stream()
	work(s)
	r.ok(r.sync(s))
	r.expect(r.EventQuery(e), nil)
	g := r.capture(work)
	r.replay(g)
	equal(r, "the order", c.Load(), 1212)

	var from, to driver.GraphNode
	var data driver.GraphEdgeData
	r.expect(r.GraphGetEdges(g, &from, &to, nil, new(uint64(1))), driver.ErrLossyQuery)
	r.ok(r.GraphGetEdges(g, &from, &to, &data, new(uint64(1))))
	equal(r, "the edge", data, driver.GraphEdgeData{FromPort: driver.GraphKernelNodePortProgrammatic, Type: uint8(driver.GraphDependencyTypeProgrammatic)})
}

func TestKernelNodeAttributes(t *testing.T) {
	r := newRig(t)
	g, p := r.graph(), kernelNode(r.kernel("store"), r.alloc(4), 1)
	n, other := must(r.GraphAddKernelNode(g, nil, 0, p)), must(r.GraphAddKernelNode(g, nil, 0, p))
	get := func(n driver.GraphNode, id driver.KernelNodeAttrID) int32 {
		return *new(must(r.GraphKernelNodeGetAttribute(n, id))).Priority()
	}
	r.ok(r.GraphKernelNodeSetAttribute(n, driver.LaunchAttributePriority, numeric(-2)))
	r.ok(r.GraphKernelNodeSetAttribute(n, driver.LaunchAttributeCooperative, numeric(1)))
	equal(r, "another node's priority", get(other, driver.LaunchAttributePriority), 0)
	r.ok(r.GraphKernelNodeSetParams(n, p))
	r.ok(r.GraphKernelNodeCopyAttributes(other, n))
	for _, n := range []driver.GraphNode{n, other} {
		equal(r, "the priority", get(n, driver.LaunchAttributePriority), -2)
		equal(r, "cooperation", get(n, driver.LaunchAttributeCooperative), 1)
	}
	r.invalid(r.GraphKernelNodeSetAttribute(n, driver.LaunchAttributeSynchronizationPolicy, numeric(1)))
	r.invalid(r.GraphKernelNodeSetAttribute(n, driver.LaunchAttributeProgrammaticStreamSerialization, numeric(1)))
	r.invalid(r.GraphKernelNodeSetAttribute(must(r.GraphAddEmptyNode(g, nil, 0)), driver.LaunchAttributePriority, numeric(0)))
}

func TestMissingFeaturesAreUnsupported(t *testing.T) {
	r := newSoftRig(t, softgpu.Options{})
	f := r.kernel("store")
	for _, err := range []error{
		r.launchWith(f, 0, 1, r.alloc(4), 0, flagged(driver.LaunchAttributeClusterDimension)),
		r.FuncSetAttribute(f, driver.FuncAttributeNonPortableClusterSizeAllowed, 1),
		errorOf(r.IpcGetEventHandle(r.event(driver.EventInterprocess | driver.EventDisableTiming))),
		errorOf(r.IpcGetMemHandle(r.alloc(4))),
		errorOf(r.ImportExternalMemory(new(driver.ExternalMemoryHandleDesc))),
		errorOf(r.GreenCtxCreate(0, 0, 0)),
		r.GraphicsMapResources(0, nil, 0),
		errorOf(r.Array3DCreate(&driver.Array3DDescriptor{Width: 1, Depth: 1, Format: driver.ADFormatFloat, NumChannels: 1, Flags: driver.Array3DLayered})),
	} {
		r.expect(err, errors.ErrUnsupported)
	}
	for _, attribute := range []driver.DeviceAttribute{driver.DeviceAttributeClusterLaunch, driver.DeviceAttributeIPCEventSupported, driver.DeviceAttributePageableMemoryAccess} {
		equal(r, "a missing feature's attribute", must(r.DeviceGetAttribute(attribute, 0)), 0)
	}
}
