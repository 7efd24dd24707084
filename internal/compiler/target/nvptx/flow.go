package nvptx

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// skipped reports whether b is only an edge, which needs no code of its own.
func skipped(b *ir.Block) bool {
	if len(b.Phis)+len(b.Values) > 0 || len(b.Preds) != 1 || len(b.Succs) != 1 {
		return false
	}
	// The two edges out of a block cannot both set the phis of one successor.
	from, to := b.Preds[0], b.Succs[0]
	return from.Cond != nil && !slices.ContainsFunc(from.Succs, func(other *ir.Block) bool {
		return other != b && (other == to || slices.Contains(other.Succs, to))
	})
}

func (w *writer) blocks(f *ir.Func) {
	blocks := slices.DeleteFunc(slices.Clone(f.Blocks), skipped)
	for i, b := range blocks {
		var next *ir.Block
		if i+1 < len(blocks) {
			next = blocks[i+1]
		}
		w.block(b)
		w.leave(b, next)
	}
}

func (w *writer) block(b *ir.Block) {
	if len(b.Preds) > 1 || w.labels[b] != "" {
		w.placeLabel(w.label(b))
	}
	if b.Unroll == 1 {
		w.emit(`.pragma "nounroll"`)
	}
	for _, phi := range b.Phis {
		w.emit("mov"+typed(phi.Type, 'b'), phi, w.incomingOf(phi))
	}
	w.flag = nil
	w.values(b.Values)
}

func (w *writer) values(values []*ir.Value) {
	for len(values) > 0 {
		v, written := values[0], 1
		switch v.Op {
		case ir.Formula: // each step has its own line
			w.formula(v)
		case ir.AddCarry, ir.Carry, ir.SubBorrow, ir.Borrow:
			w.sourceLine(v.At)
			written = w.carry(values)
		default:
			w.sourceLine(v.At)
			w.value(v)
		}
		values = values[written:]
	}
}

func (w *writer) incomingOf(phi *ir.Value) string {
	if w.incoming[phi] == "" {
		w.incoming[phi] = w.register(phi.Type)
	}
	return w.incoming[phi]
}

// leave writes the end of b. The block next comes after it in the text, so it needs no branch.
//
// The arguments of phis are set before the branch, whichever way that goes. If a loop had code
// after its test, ptxas would copy all the code before the test in order to move it to the end.
func (w *writer) leave(b, next *ir.Block) {
	var targets []*ir.Block
	for _, to := range b.Succs {
		from := b
		if skipped(to) {
			from, to = to, to.Succs[0]
		}
		edge := slices.Index(to.Preds, from)
		for _, phi := range to.Phis {
			w.emit("mov"+typed(phi.Type, 'b'), w.incomingOf(phi), w.like(phi.Args[edge], phi))
		}
		targets = append(targets, to)
	}
	switch {
	case len(targets) == 0:
		w.emit("ret")
		return
	case b.Cond == nil:
	case targets[0] == next:
		w.emit("@!"+w.operand(b.Cond)+" bra", w.label(targets[1]))
		return
	default:
		w.emit("@"+w.operand(b.Cond)+" bra", w.label(targets[0]))
	}
	last := targets[len(targets)-1]
	if last != next {
		w.emit("bra", w.label(last))
	}
}
