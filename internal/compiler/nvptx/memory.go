package nvptx

import (
	"fmt"
	"strings"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// space returns the state space of PTX that covers s, or "" if s needs generic addresses.
// A pointer's register holds an address within the pointer's own state space.
func space(s ir.Space) string {
	switch {
	case s == ir.Shared:
		return ".shared"
	case s == ir.Private:
		return ".local"
	case s&(ir.Shared|ir.Private) == 0:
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
	return fmt.Sprintf("[%s+%d]", w.inRegister(p), offset)
}

func vector(names []string) (modifier, operand string) {
	if len(names) == 1 {
		return "", names[0]
	}
	return fmt.Sprint(".v", len(names)), "{" + strings.Join(names, ", ") + "}"
}

// load reads consecutive values of one type.
func (w *writer) load(space, address string, values ...*ir.Value) {
	if values[0].Mem == ir.Bool {
		r := w.register(ir.I32)
		w.emit("ld"+space+".u8", r, address)
		w.differs(".s32", w.operand(values[0]), r, "0")
		return
	}
	var names []string
	for _, v := range values {
		names = append(names, w.operand(v))
	}
	modifier, operand := vector(names)
	w.emit("ld"+space+modifier+typed(values[0].Mem, 'u'), operand, address)
}

func (w *writer) store(space, address string, stores ...*ir.Value) {
	mem := stores[0].Mem
	var names []string
	for _, s := range stores {
		switch {
		case mem == ir.Bool:
			mem, names = ir.U8, []string{w.register(ir.I32)}
			w.emit("selp.b32", names[0], 1, 0, s.Args[1])
		case mem == ir.Ptr && !s.Args[1].IsConst():
			names = append(names, w.generic(s.Args[1]))
		default:
			names = append(names, w.inRegister(s.Args[1]))
		}
	}
	modifier, operand := vector(names)
	w.emit("st"+space+modifier+typed(mem, 'u'), address, operand)
}
