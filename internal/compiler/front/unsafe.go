package front

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

func isUnsafePointer(typ types.Type) bool {
	return types.Identical(typ.Underlying(), types.Typ[types.UnsafePointer])
}

// cast is a pointer that was converted to a type with some alignment.
type cast struct {
	pointer   *ir.Value
	alignment int64
}

// convertPointer translates a conversion to or from unsafe.Pointer.
func (t *translator) convertPointer(v value, from, to types.Type) value {
	switch {
	case is(to, types.IsInteger):
		return scalar(t.addressBits(v.parts[0]))
	case is(from, types.IsInteger):
		p := t.addresses[v.parts[0]]
		if p == nil {
			t.refuse("a kernel cannot make a pointer of an integer", "use unsafe.Add, or compute the address from a pointer in one expression")
		}
		return scalar(p)
	case isUnsafePointer(from) && !isUnsafePointer(to):
		t.later.casts = append(t.later.casts, cast{v.parts[0], sizes.Alignof(elem(to))})
	case !isUnsafePointer(from) && (types.IsInterface(elem(from)) || isFunction(elem(from))):
		t.refuse("a kernel cannot look inside an interface or a function, which it lays out in its own way", "use a type assertion")
	}
	return value{parts: v.parts, nonNil: v.nonNil}
}

// addressBits returns a pointer as an integer. The IR has no such operation, so the pointer passes
// through memory. Most uses go back to the pointer itself, and the passes then remove the memory.
func (t *translator) addressBits(p *ir.Value) *ir.Value {
	if p.IsConst() {
		return t.Int(0)
	}
	memory := t.Emit(variable(types.Typ[types.Uintptr], "an address"))
	t.Store(ir.Ptr, memory, p)
	bits := t.Load(ir.I64, memory)
	t.addresses[bits] = p
	return bits
}

// addressOp translates the operations on integers that were pointers, if it can keep them pointers.
func (t *translator) addressOp(op token.Token, typ types.Type, x, y value) (value, bool) {
	if !types.Identical(typ.Underlying(), types.Typ[types.Uintptr]) || op == token.SHL || op == token.SHR {
		return value{}, false
	}
	a, b := x.parts[0], y.parts[0]
	p, q := t.addresses[a], t.addresses[b]
	if op == token.GTR || op == token.GEQ || op == token.ADD && p == nil {
		a, b, p, q = b, a, q, p
	}
	switch {
	case p == nil:
	case q != nil && (op == token.LSS || op == token.GTR):
		return scalar(t.Test(ir.LtU, p, q)), true
	case q != nil && (op == token.LEQ || op == token.GEQ):
		return scalar(t.Test(ir.LeU, p, q)), true
	case q != nil && (op == token.EQL || op == token.NEQ):
		return scalar(t.Test(pick(op == token.EQL, ir.Eq, ir.Ne), p, q)), true
	case q == nil && op == token.ADD:
		return scalar(t.addressBits(t.Do(ir.Offset, p, b))), true
	case q == nil && op == token.SUB:
		return scalar(t.addressBits(t.Do(ir.Offset, p, t.Do(ir.Sub, t.Int(0), b)))), true
	}
	return value{}, false
}

// unsafeFunction translates a built-in function of package unsafe.
func (t *translator) unsafeFunction(name string, c *ssa.Call, args []value) value {
	p := args[0].parts[0]
	if len(args) == 1 {
		return scalar(p)
	}
	n := t.wide(c.Call.Args[1])
	if name == "Add" {
		return scalar(t.Do(ir.Offset, p, n))
	}
	t.check(t.Test(ir.LeS, t.Int(0), n), fmt.Sprintf("unsafe.%s: len out of range", name))
	if !args[0].nonNil {
		sound := t.Do(ir.Or, t.Test(ir.Ne, p, t.Const(ir.Ptr, 0)), t.Test(ir.Eq, n, t.Int(0)))
		t.check(sound, fmt.Sprintf("unsafe.%s: ptr is nil and len is not zero", name))
	}
	if name == "String" {
		return scalar(p, n)
	}
	return scalar(p, n, n)
}

// alignAccesses splits the accesses that a cast may have misaligned. A device takes a misaligned
// access for a fatal error, where the processors that Go's libraries were written for allow it.
func (t *translator) alignAccesses(flow *flow) {
	suspect := make(map[*ir.Symbol]bool)
	for _, c := range t.later.casts {
		for _, p := range flow.of(c.pointer).places {
			if p.alignment() < c.alignment {
				suspect[p.Symbol] = true
			}
		}
	}
	if len(suspect) == 0 {
		return
	}
	for _, b := range t.Blocks {
		values := b.Values
		t.Block, b.Values = b, nil
		for _, v := range values {
			if v.Reads() || v.Writes() {
				address := flow.of(v.Args[0])
				if address.alignment() < v.Mem.Size() && slices.ContainsFunc(address.places, func(p place) bool { return suspect[p.Symbol] }) {
					t.At = v.At
					t.alignAccess(v, address.alignment())
					continue
				}
			}
			b.Append(v)
		}
	}
	t.resolveCopies()
}

// pieces are the unsigned types, by size.
var pieces = map[int64]ir.Type{1: ir.U8, 2: ir.U16, 4: ir.I32}

// alignAccess adds an access whose address is only known to be a multiple of some bytes.
func (t *translator) alignAccess(v *ir.Value, bytes int64) {
	p, size, piece := v.Args[0], v.Mem.Size(), pieces[bytes]
	word := pick(size == 8, ir.I64, ir.I32)
	switch {
	case v.Op == ir.Atomic || v.Mem == ir.Ptr: // these cannot be split
		t.check(t.Test(ir.Eq, t.With(ir.And, t.addressBits(p), size-1), t.Int(0)), "misaligned pointer conversion")
		t.Block.Append(v)
	case v.Op == ir.Store:
		bits := t.To(word, ir.Bitcast, v.Args[1])
		for at := int64(0); at < size; at += bytes {
			t.Store(piece, t.Plus(p, at), t.resize(t.With(ir.ShrU, bits, 8*at), true, piece))
		}
	default:
		bits := t.Const(word, 0)
		for at := int64(0); at < size; at += bytes {
			bits = t.Do(ir.Or, bits, t.With(ir.Shl, t.resize(t.Load(piece, t.Plus(p, at)), true, word), 8*at))
		}
		v.Become(t.wrap(t.To(v.Type, ir.Bitcast, bits), v.Mem))
	}
}
