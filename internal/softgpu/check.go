package softgpu

import (
	"fmt"
	"slices"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu/machine"
	"github.com/gustgpu/gust/internal/softgpu/shadow"
)

// With the checks on, every task carries the history of the operations that happen before
// it: the earlier ones in its stream, the ones before each sync point that it waits for, and
// the ones that the host had seen end at its submission. Without checks, histories are nil.

func (d *Driver) newHistory() *shadow.History {
	if !d.checks {
		return nil
	}
	return new(shadow.History)
}

func (d *Driver) newShadow(size uint64, written bool) *shadow.Memory {
	if !d.checks {
		return nil
	}
	return shadow.New(size, written)
}

// where describes the stream that x runs on, for messages.
func (x executor) where() string {
	if x.inGraph {
		return "in a graph on " + x.on.String()
	}
	return "on " + x.on.String()
}

// begin numbers an operation that is not a kernel, or returns nil without checks.
func (x executor) begin(name string) *shadow.Operation {
	if !x.checks {
		return nil
	}
	op, where := x.chains.Begin(x.history), x.where()
	op.Describe = func(shadow.Stamp) string { return name + " " + where }
	x.history.Learn(&op.History)
	return op
}

// use records op's access to a range, and returns the fault of a missing event.
func (x executor) use(op *shadow.Operation, kind shadow.Kind, addr, size uint64) error {
	for _, p := range x.memory.pieces(addr, size) {
		c := p.shadow.Use(op, kind, p.offset, p.size)
		if c != nil {
			return missingEvent(op, kind.String(), p.region, c)
		}
	}
	return nil
}

func missingEvent(op *shadow.Operation, action string, r *region, c *shadow.Conflict) error {
	return detailed(driver.ErrLaunchFailed, fmt.Errorf("%w in %s: %s at %s: %s",
		machine.MissingEvent, op.Describe(shadow.Stamp{}), action, r.buffer().At(r.base+c.Offset), machine.Unordered(c)))
}

func (x executor) setWritten(addr, size uint64) {
	for _, p := range x.memory.pieces(addr, size) {
		p.shadow.SetWritten(p.offset, p.size)
	}
}

// checkRow records the copy of one row. Copying unwritten memory is no error,
// but leaves the destination unwritten.
func (t *transfer) checkRow(x executor, op *shadow.Operation, to, from uint64) error {
	to, from = to+t.dst.addr, from+t.src.addr
	if t.src.region != nil {
		if err := x.use(op, shadow.Read, from, t.width); err != nil {
			return err
		}
	}
	if t.dst.region == nil {
		return nil
	}
	if t.src.region == nil {
		x.setWritten(to, t.width)
	} else {
		for _, p := range x.memory.pieces(from, t.width) {
			for _, run := range p.shadow.Written(p.offset, p.size) {
				x.setWritten(to+p.base+run.Offset-from, run.Size)
			}
		}
	}
	return x.use(op, shadow.Write, to, t.width)
}

// checkFree returns a fault if a use of the allocation at addr is not ordered before its free.
func (x executor) checkFree(addr uint64) error {
	op := x.begin("a free")
	if op != nil {
		for _, p := range x.memory.pieces(addr, 1) {
			c := p.shadow.Release(op)
			if c != nil {
				return missingEvent(op, "release", p.region, c)
			}
		}
	}
	return nil
}

// checkWord records a wait that has passed, or a write that is about to be made.
// Such a word orders the work of streams and of the host, as an event does.
func (x executor) checkWord(m memOp) error {
	op := x.begin("a write of a value")
	if op == nil {
		return nil
	}
	defer x.history.Learn(&op.History)
	onHost := m.addr < deviceBase
	if m.waits {
		if onHost {
			op.Learn(x.host)
		}
		return x.use(op, shadow.Strong|shadow.Read, m.addr, m.width)
	}
	op.Releases.Store(true)
	if onHost {
		x.host.Learn(&op.History)
	}
	x.setWritten(m.addr, m.width)
	return x.use(op, shadow.Strong|shadow.Write, m.addr, m.width)
}

func (r *region) buffer() machine.Buffer {
	return machine.Buffer{Kind: string(r.kind), Base: r.base, Size: r.size}
}

// Nearest implements [machine.Memory].
func (c *gpuContext) Nearest(addr uint64) (nearest machine.Buffer, ok bool) {
	m := &c.d.memory
	m.mu.RLock()
	defer m.mu.RUnlock()
	var candidates []machine.Buffer
	for i := m.search(addr); len(candidates) < 2 && i >= 0; i-- {
		if i < len(m.regions) {
			candidates = append(candidates, m.regions[i].buffer())
		}
	}
	for _, b := range slices.Backward(m.freed) {
		candidates = append(candidates, b)
	}
	// Allocations are far apart, so a stray access is likely to be near the one that it meant.
	least := uint64(1 << 31)
	for _, b := range candidates {
		distance := b.Base - addr
		if addr >= b.Base {
			distance = max(addr+1, b.Base+b.Size) - (b.Base + b.Size)
		}
		if distance < least {
			nearest, least, ok = b, distance, true
		}
	}
	return nearest, ok
}
