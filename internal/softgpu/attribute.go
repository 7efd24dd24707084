package softgpu

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
)

// lacking returns the error for an argument that asks for a feature of hardware
// which the software device does not have.
func lacking(feature string) error {
	return detailed(driver.ErrNotSupported, fmt.Errorf("%w: the software device lacks %s", errors.ErrUnsupported, feature))
}

// set applies one of the attributes that launches and kernel nodes have in common.
func (l *launch) set(id driver.LaunchAttributeID, value driver.LaunchAttributeValue) (err error) {
	switch id {
	case driver.LaunchAttributeCooperative:
		return l.setCooperative(*value.Cooperative() != 0)
	case driver.LaunchAttributeClusterDimension, driver.LaunchAttributePreferredClusterDimension:
		if *value.ClusterDim() != (driver.LaunchAttributeValueClusterDim{}) {
			return lacking("clusters")
		}
	case driver.LaunchAttributeClusterSchedulingPolicyPreference:
		if *value.ClusterSchedulingPolicyPreference() != 0 {
			return lacking("clusters")
		}
	case driver.LaunchAttributeDeviceUpdatableKernelNode:
		return lacking("nodes that kernels update")
	case driver.LaunchAttributeSynchronizationPolicy:
		return driver.ErrInvalidValue
	default:
		l.hints, err = l.hints.with(id, value)
	}
	return err
}

func (l *launch) get(id driver.LaunchAttributeID) (value driver.LaunchAttributeValue, err error) {
	switch id {
	case driver.LaunchAttributeCooperative:
		*value.Cooperative() = truth[int32](l.Cooperative)
	case driver.LaunchAttributeClusterDimension, driver.LaunchAttributePreferredClusterDimension,
		driver.LaunchAttributeClusterSchedulingPolicyPreference, driver.LaunchAttributeDeviceUpdatableKernelNode:
	case driver.LaunchAttributeSynchronizationPolicy:
		return value, driver.ErrInvalidValue
	default:
		return l.hints.get(id)
	}
	return value, nil
}

// takeAttributes gives l the attributes of another launch.
func (l *launch) takeAttributes(other *launch) error {
	l.hints = other.hints
	return l.setCooperative(other.Cooperative)
}

// A signal is an event that a kernel completes before it ends.
type signal struct {
	event *event
	// edge is what a wait for the event becomes in a capture.
	edge driver.GraphEdgeData
	// atStart completes the event when all blocks have started. Otherwise it completes when
	// all blocks have triggered their dependent launches.
	atStart bool
}

var programmaticEdge = driver.GraphEdgeData{FromPort: driver.GraphKernelNodePortProgrammatic, Type: uint8(driver.GraphDependencyTypeProgrammatic)}

// A submission is a launch, with the attributes that concern its place in a
// stream.
type submission struct {
	*launch
	signals []signal
	// overlaps allows the launch to start before the previous kernel has ended,
	// which it never does here.
	overlaps bool
}

func (u *submission) apply(a driver.LaunchAttribute) error {
	switch a.ID {
	case driver.LaunchAttributeIgnore:
	case driver.LaunchAttributeProgrammaticStreamSerialization:
		u.overlaps = *a.Value.ProgrammaticStreamSerializationAllowed() != 0
	case driver.LaunchAttributeProgrammaticEvent:
		p := a.Value.ProgrammaticEvent()
		return u.addSignal(p.Event, p.Flags, signal{edge: programmaticEdge, atStart: p.TriggerAtBlockStart != 0})
	case driver.LaunchAttributeLaunchCompletionEvent:
		p := a.Value.LaunchCompletionEvent()
		return u.addSignal(p.Event, p.Flags, signal{edge: driver.GraphEdgeData{FromPort: driver.GraphKernelNodePortLaunchOrder}, atStart: true})
	default:
		return u.set(a.ID, a.Value)
	}
	return nil
}

func (u *submission) addSignal(h driver.Event, flags int32, s signal) (err error) {
	c := u.function.ctx
	s.event, err = find[*event](c.d, h)
	switch {
	case err != nil:
		return err
	case s.event.ctx != c:
		return driver.ErrInvalidHandle
	case flags != 0 || s.event.shared:
		return driver.ErrInvalidValue
	case s.event.timed:
		return driver.ErrNotSupported
	}
	u.signals = append(u.signals, s)
	return nil
}

func (u *submission) capture(s *stream) {
	if u.overlaps {
		s.frontier = slices.Clone(s.frontier)
		for i, e := range s.frontier {
			if e.from.is(driver.GraphNodeTypeKernel) && e.data == (driver.GraphEdgeData{}) {
				s.frontier[i].data = programmaticEdge
			}
		}
	}
	s.captureNode(u.launch)
	for _, sig := range u.signals {
		sig.event.last, sig.event.captured = nil, &capturePoint{s.capture, []edge{{s.frontier[0].from, sig.edge}}}
	}
}

func (u *submission) enqueue(s *stream) {
	t := task{op: u.launch}
	for _, sig := range u.signals {
		r := sig.event.milestone()
		t.milestones = append(t.milestones, r)
		if sig.atStart {
			u.atStart = append(u.atStart, r)
		} else {
			u.atTrigger = append(u.atTrigger, r)
		}
	}
	s.enqueue(t)
}

// LaunchKernelEx implements cuLaunchKernelEx.
func (d *Driver) LaunchKernelEx(scope driver.Context, p *driver.LaunchConfig, h driver.Function, params *unsafe.Pointer, extra *uintptr) error {
	if p == nil {
		return driver.ErrInvalidValue
	}
	attributes, err := elements(p.Attrs, p.NumAttrs)
	if err != nil {
		return err
	}
	sizes := shape(p.GridDimX, p.GridDimY, p.GridDimZ, p.BlockDimX, p.BlockDimY, p.BlockDimZ, p.SharedMemBytes)
	return d.launch(scope, h, p.Stream, sizes, params, extra, attributes...)
}

// changeLaunch replaces the launch of a kernel node with a copy that f has edited.
func (d *Driver) changeLaunch(h driver.GraphNode, f func(*launch) error) error {
	return change(d, h, func(n *node) error {
		old, ok := n.command.(*launch)
		if !ok {
			return driver.ErrInvalidValue
		}
		next := *old
		if err := f(&next); err != nil {
			return err
		}
		n.command = &next
		return nil
	})
}

// GraphKernelNodeSetAttribute implements cuGraphKernelNodeSetAttribute.
func (d *Driver) GraphKernelNodeSetAttribute(_ driver.Context, h driver.GraphNode, id driver.KernelNodeAttrID, value *driver.KernelNodeAttrValue) error {
	if value == nil {
		return driver.ErrInvalidValue
	}
	return d.changeLaunch(h, func(l *launch) error { return l.set(id, *value) })
}

// GraphKernelNodeGetAttribute implements cuGraphKernelNodeGetAttribute.
func (d *Driver) GraphKernelNodeGetAttribute(_ driver.Context, h driver.GraphNode, id driver.KernelNodeAttrID) (driver.KernelNodeAttrValue, error) {
	l, err := readNode(d, h, func(l *launch) *launch { return l })
	if err != nil {
		return driver.KernelNodeAttrValue{}, err
	}
	return l.get(id)
}

// GraphKernelNodeCopyAttributes implements cuGraphKernelNodeCopyAttributes.
func (d *Driver) GraphKernelNodeCopyAttributes(_ driver.Context, dst, src driver.GraphNode) error {
	from, err := readNode(d, src, func(l *launch) *launch { return l })
	if err != nil {
		return err
	}
	return d.changeLaunch(dst, func(l *launch) error { return l.takeAttributes(from) })
}
