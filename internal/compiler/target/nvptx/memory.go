package nvptx

import (
	"strconv"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/core/program"
)

// space returns the state space of PTX that covers s, or "" if s needs generic addresses.
// A pointer's register holds an address within the pointer's own state space.
func space(s ir.Space) string {
	switch {
	case s == ir.Shared:
		return ".shared"
	case s == ir.Private:
		return ".local"
	case s&^(ir.Global|ir.Table) == 0:
		return ".global"
	}
	return ""
}

// generic returns a pointer as a generic address. A global address is already generic.
func (w *writer) generic(p *ir.Value) string {
	if p.Space != ir.Shared && p.Space != ir.Private {
		return w.operand(p)
	}
	r := w.register(ir.Ptr)
	w.emit("cvta"+space(p.Space)+".u64", r, p)
	return r
}

// like returns v as an operand that can be moved to other: generic, if their spaces differ.
func (w *writer) like(v, other *ir.Value) string {
	if v.Type == ir.Ptr && v.Space != other.Space {
		return w.generic(v)
	}
	return w.operand(v)
}

func (w *writer) address(p *ir.Value, offset int64) string {
	if offset == 0 {
		return "[" + w.inRegister(p) + "]"
	}
	return "[" + w.inRegister(p) + "+" + strconv.FormatInt(offset, 10) + "]"
}

// load reads a value from a state space.
func (w *writer) load(space, address string, v *ir.Value) {
	switch v.Mem {
	case ir.Bool:
		r := w.register(ir.I32)
		w.emit("ld"+space+".u8", r, address)
		w.differs(".s32", w.operand(v), r, "0")
	case ir.Vector:
		w.emit("ld"+space+".v4.u32", braced(w.words(v)), address)
	default:
		w.emit("ld"+space+typed(v.Mem, 'u'), v, address)
	}
}

func (w *writer) store(v *ir.Value) {
	p, x := v.Args[0], v.Args[1]
	suffix := typed(v.Mem, 'u')
	var operand string
	switch {
	case v.Mem == ir.Bool:
		suffix, operand = ".u8", w.register(ir.I32)
		w.emit("selp.b32", operand, 1, 0, x)
	case v.Mem == ir.Vector:
		suffix, operand = ".v4.u32", braced(w.words(x))
	case v.Mem == ir.Ptr && !x.IsConst():
		operand = w.generic(x)
	case x.Op == ir.Wrap && x.Mem.Size() >= v.Mem.Size(): // the store cuts it anyway
		operand = w.inRegister(x.Args[0])
	default:
		operand = w.inRegister(x)
	}
	w.emit("st"+space(p.Space)+suffix, w.address(p, v.Aux), operand)
}

// addressOf writes the address of a symbol.
func (w *writer) addressOf(v *ir.Value) {
	if v.Sym.Space != ir.Arguments {
		w.emit("mov.u64", v, w.variable(v.Sym))
		return
	}
	// The parameters are in constant memory, where threads that read different places take
	// turns. Through a generic address they are read as global memory is.
	w.emit("mov.u64", v, "args")
	w.emit("cvta.param.u64", v, v)
	w.emit("add.s64", v, v, 8*program.Words(w.f.Params[:v.Sym.Param]))
}
