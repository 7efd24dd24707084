package nvptx

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// chain is one step of arithmetic on long numbers: a sum or a difference, and what it carries out.
type chain struct {
	opcode      string
	result, out ir.Op
}

var chains = map[ir.Op]chain{
	ir.AddCarry: {"add", ir.AddCarry, ir.Carry}, ir.Carry: {"add", ir.AddCarry, ir.Carry},
	ir.SubBorrow: {"sub", ir.SubBorrow, ir.Borrow}, ir.Borrow: {"sub", ir.SubBorrow, ir.Borrow},
}

// carry writes values[0] and, if that comes next, the other result of the same step. A carry stays
// in the flag for the next step. It is also moved to a register, which ptxas drops if nothing needs it.
func (w *writer) carry(values []*ir.Value) (written int) {
	v, c := values[0], chains[values[0].Op]
	step := values[:1]
	if len(values) > 1 && chains[values[1].Op] == c && slices.Equal(values[1].Args, v.Args) && values[1].Op != v.Op {
		step = values[:2]
	}
	suffix, in := typed(v.Type, 'u'), v.Args[2]
	if w.flag != in || chains[in.Op] != c {
		w.setFlag(c, in)
	}
	result := w.register(v.Type)
	w.emit(c.opcode+"c.cc"+suffix, result, w.inRegister(v.Args[0]), v.Args[1])
	w.flag = nil
	for _, each := range step {
		switch each.Op {
		case c.result:
			w.emit("mov"+suffix, each, result)
		case ir.Carry:
			w.emit("addc"+suffix, each, 0, 0)
			w.flag = each
		default:
			minus := w.register(v.Type)
			w.emit("subc"+suffix, minus, 0, 0)
			w.emit("and"+typed(v.Type, 'b'), each, minus, 1)
			w.flag = each
		}
	}
	return len(step)
}

// setFlag moves a carry or a borrow into the flag.
//
// A constant is hidden from ptxas, so that each step takes a flag that it cannot know. Where it
// knew that nothing was borrowed, an H200 with driver 580 found a borrow in 0 - 0, with the first
// 0 the high half of a product.
func (w *writer) setFlag(c chain, in *ir.Value) {
	bit, suffix := w.register(in.Type), typed(in.Type, 'u')
	source := w.operand(in)
	if in.IsConst() {
		w.emit("ld.param"+suffix, bit, "[args]") // the address of the report, which is even
		w.emit("and"+typed(in.Type, 'b'), bit, bit, 1)
		w.emit("xor"+typed(in.Type, 'b'), bit, bit, in.Aux&1)
		source = bit
	}
	if c.result == ir.AddCarry {
		w.emit("add.cc"+suffix, bit, source, -1)
	} else {
		w.emit("sub.cc"+suffix, bit, 0, source)
	}
}
