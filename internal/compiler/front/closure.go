package front

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/gotype"
	"github.com/gustgpu/gust/internal/compiler/ir"
)

// closureOf returns the one closure of a function that captures nothing.
func (s *Source) closureOf(fn *ssa.Function) *closure {
	if s.closures[fn] == nil {
		s.closures[fn] = &closure{fn: fn}
	}
	return s.closures[fn]
}

// functionTag returns the tag that starts the records of fn.
func (t *translator) functionTag(fn *ssa.Function) int64 {
	if t.tags.ofFunction[fn] == 0 {
		put(&t.tags.ofFunction, fn, t.newTag(dynamic{fn: fn}))
	}
	return t.tags.ofFunction[fn]
}

// recordOf returns the layout of what a value of fn points to: a tag, and the free variables.
func recordOf(fn *ssa.Function) *types.Struct {
	var captured []types.Type
	for _, free := range fn.FreeVars {
		captured = append(captured, free.Type())
	}
	return recordWith(captured...)
}

func recordWith(captured ...types.Type) *types.Struct {
	fields := []*types.Var{types.NewField(token.NoPos, nil, "tag", types.Typ[types.Int64], false)}
	for i, typ := range captured {
		fields = append(fields, types.NewField(token.NoPos, nil, fmt.Sprint("free", i), typ, false))
	}
	return types.NewStruct(fields, nil)
}

// functionValue returns a closure as a value. Where every call of it is known while compiling,
// nothing reads the record, and the passes remove it.
func (t *translator) functionValue(c *closure) value {
	tag := scalar(t.Int(t.functionTag(c.fn)))
	if len(c.bindings) > 0 {
		record := t.newRecord(recordOf(c.fn), slices.Concat([]value{tag}, c.bindings))
		record.function = c
		return record
	}
	if t.tags.records[c.fn] == nil {
		put(&t.tags.records, c.fn, t.constantTable(tag, types.Typ[types.Int64]))
	}
	return value{parts: []*ir.Value{t.address(t.tags.records[c.fn])}, nonNil: true, function: c}
}

func (t *translator) newRecord(layout *types.Struct, fields []value) value {
	p := t.Emit(variable(layout, "a closure"))
	for i, offset := range gotype.Offsets(layout) {
		t.store(layout.Field(i).Type(), t.Plus(p, offset), fields[i])
	}
	return pointer(p)
}

// captured returns the fields of a record that follow its tag.
func (t *translator) captured(layout *types.Struct, record *ir.Value) (bindings []value) {
	for i, offset := range gotype.Offsets(layout)[1:] {
		bindings = append(bindings, t.load(layout.Field(i+1).Type(), t.Plus(record, offset)))
	}
	return bindings
}

// callValue translates a call of a function value that is not known while compiling.
func (t *translator) callValue(c *ssa.Call, callee value, args []value) value {
	t.check(t.Test(ir.Ne, callee.parts[0], t.Const(ir.Ptr, 0)), "call of a nil function")
	signature := c.Call.Signature()
	return t.callDynamic(c, slices.Concat([]value{callee}, args), func(args []value) *dispatch {
		record := args[0].parts[0]
		accepts := func(d dynamic) bool {
			if d.fn == nil {
				return isSwapper(d, signature)
			}
			return types.Identical(d.fn.Signature, signature)
		}
		arm := func(d dynamic) []value {
			if d.fn == nil {
				t.swap(d.typ, record, args[1], args[2])
				return nil
			}
			return listOf(t.callKnown(c, &closure{d.fn, t.captured(recordOf(d.fn), record)}, args[1:]), c)
		}
		return &dispatch{tag: t.Load(ir.I64, record), accepts: accepts, arm: arm}
	})
}

// swapper returns the function with which package sort swaps the elements of a slice of any type.
// Its record has the tag of the slice's type, and the slice.
func (t *translator) swapper(slice *box) value {
	return t.newRecord(recordWith(slice.t), []value{scalar(t.Int(t.typeTag(slice.t))), slice.value})
}

func isSwapper(d dynamic, signature *types.Signature) bool {
	_, isSlice := d.typ.Underlying().(*types.Slice)
	indices := tupleOf(types.Typ[types.Int], types.Typ[types.Int])
	return isSlice && types.Identical(signature, types.NewSignatureType(nil, nil, nil, indices, nil, false))
}

func (t *translator) swap(slice types.Type, record *ir.Value, i, j value) {
	base, typ := t.captured(recordWith(slice), record)[0].parts[0], gotype.Elem(slice)
	p, q := t.element(base, i.parts[0], typ), t.element(base, j.parts[0], typ)
	x, y := t.load(typ, p), t.load(typ, q)
	t.store(typ, p, y)
	t.store(typ, q, x)
}

// assignedOnce reports whether a variable has one assignment, in the block that declares it, and
// is otherwise only read, by its own function or by closures.
func assignedOnce(a *ssa.Alloc) bool {
	uses := slices.Clone(*a.Referrers())
	i := slices.IndexFunc(uses, func(use ssa.Instruction) bool {
		store, ok := use.(*ssa.Store)
		return ok && store.Addr == a && store.Block() == a.Block()
	})
	return i >= 0 && onlyLoaded(a, slices.Delete(uses, i, i+1))
}

func onlyLoaded(p ssa.Value, uses []ssa.Instruction) bool {
	for _, use := range uses {
		switch use := use.(type) {
		case *ssa.UnOp:
		case *ssa.MakeClosure:
			free := use.Fn.(*ssa.Function).FreeVars[slices.Index(use.Bindings, p)]
			if !onlyLoaded(free, *free.Referrers()) {
				return false
			}
		default:
			return false
		}
	}
	return true
}
