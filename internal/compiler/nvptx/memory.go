package nvptx

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// space returns the state space that holds all of s, or "" for generic addresses. Each
// pointer is an address in its own space.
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

// generic returns a pointer as a generic address, which a global one is already.
func (w *writer) generic(p *ir.Value) string {
	if p.Space != ir.Shared && p.Space != ir.Private {
		return w.operand(p)
	}
	r := w.register(ir.Ptr)
	w.emit("cvta"+space(p.Space)+".u64", r, p)
	return r
}

// like returns v in the form that it must have to be moved to other.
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
	if v := values[0]; v.Mem == ir.Bool {
		r := w.register(ir.I32)
		w.emit("ld"+space+".u8", r, address)
		w.differs(".s32", w.operand(v), r, "0")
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
		switch x := s.Args[1]; {
		case mem == ir.Bool:
			mem, names = ir.U8, []string{w.register(ir.I32)}
			w.emit("selp.b32", names[0], 1, 0, x)
		case mem == ir.Ptr && !x.IsConst():
			names = append(names, w.generic(x))
		default:
			names = append(names, w.inRegister(x))
		}
	}
	modifier, operand := vector(names)
	w.emit("st"+space+modifier+typed(mem, 'u'), address, operand)
}

// access writes values[i], which is a load or a store, with those next to it in memory.
// Loads move up to the first of them, and stores down to the last.
func (w *writer) access(values []*ir.Value, i int) {
	v := values[i]
	if w.done[v] {
		return
	}
	p, group := v.Args[0], w.neighbours(values, i)
	if v.Op == ir.Store && slices.ContainsFunc(group, func(s *ir.Value) bool { return s.Aux > v.Aux }) {
		return
	}
	for _, member := range group {
		w.done[member] = true
	}
	switch address := w.address(p, group[0].Aux); {
	case v.Op == ir.Store:
		w.store(space(p.Space), address, group...)
	case p.Space == ir.Table:
		w.load(".global.nc", address, group...)
	default:
		w.load(space(p.Space), address, group...)
	}
}

// reach bounds the search for the parts of a vector, in values.
const reach = 48

// neighbours returns the accesses that can be one with values[i], by their addresses.
// They must be in that order, with no effect and no other kind of access between them.
func (w *writer) neighbours(values []*ir.Value, i int) []*ir.Value {
	v := values[i]
	p, size := v.Args[0], v.Mem.Size()
	if space(p.Space) != ".global" || v.Mem == ir.Bool { // the driver's compiler knows how the rest is aligned
		return values[i : i+1]
	}
	run := []*ir.Value{v}
	for _, direction := range [...]int{-1, 1} {
		next := v.Aux + int64(direction)*size
		for j := i + direction; j >= max(0, i-reach) && j < min(len(values), i+reach); j += direction {
			other := values[j]
			if other.Op == v.Op && other.Args[0] == p && other.Mem == v.Mem && other.Aux == next && !w.done[other] {
				run, next = append(run, other), next+int64(direction)*size
			} else if other.Op.HasEffect() || other.Op == ir.Load && v.Op == ir.Store {
				break
			}
		}
	}
	slices.SortFunc(run, func(a, b *ir.Value) int { return int(a.Aux - b.Aux) })
	for n := int64(4); n > 1; n /= 2 {
		first := (v.Aux&^(n*size-1) - run[0].Aux) / size
		if n*size <= alignment(p, 8) && first >= 0 && first+n <= int64(len(run)) && spans(values, i, run[first], run[first+n-1]) {
			return run[first : first+n]
		}
	}
	return values[i : i+1]
}

// spans reports whether two values near values[i] are close enough for each member of
// their group to find all the others.
func spans(values []*ir.Value, i int, first, last *ir.Value) bool {
	near := values[max(0, i-reach):min(len(values), i+reach)]
	return slices.Index(near, last)-slices.Index(near, first) < reach
}

// alignment returns a power of two, at most 16, that divides a pointer or an integer.
func alignment(v *ir.Value, depth int) int64 {
	const most = 16
	switch {
	case v.IsConst():
		return (v.Aux | most) & -(v.Aux | most)
	case v.Sym != nil:
		return v.Sym.Align
	case depth == 0:
		return 1
	}
	switch v.Op {
	case ir.Offset, ir.Add, ir.Sub:
		return min(alignment(v.Args[0], depth-1), alignment(v.Args[1], depth-1))
	case ir.Mul, ir.MulWideS, ir.MulWideU:
		return min(alignment(v.Args[0], depth-1)*alignment(v.Args[1], depth-1), most)
	case ir.Sext, ir.Zext, ir.Trunc:
		return alignment(v.Args[0], depth-1)
	}
	return 1
}
