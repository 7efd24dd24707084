package front

import (
	"encoding/binary"
	"fmt"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/gustgpu/gust/internal/compiler/gotype"
	"github.com/gustgpu/gust/internal/compiler/ir"
)

// dynamic is what a tag stands for: the type in an interface, or the function of a function value.
type dynamic struct {
	typ types.Type
	fn  *ssa.Function
}

// firstTag is far from the integers that programs use, which the flow analysis would take for tags.
// Such a mistake would only add code that never runs.
const firstTag = 0x7a67_0000

// tagState is what a translator keeps for the tags of its kernel.
type tagState struct {
	ofType     typeutil.Map
	ofFunction map[*ssa.Function]int64
	records    map[*ssa.Function]*ir.Symbol // of the functions that capture nothing
}

func (t *translator) newTag(d dynamic) int64 {
	t.dynamics = append(t.dynamics, d)
	return firstTag + int64(len(t.dynamics)-1)
}

// typeTag returns the tag of the interfaces that hold a typ.
func (t *translator) typeTag(typ types.Type) int64 {
	if t.tags.ofType.At(typ) == nil {
		t.tags.ofType.Set(typ, t.newTag(dynamic{typ: typ}))
	}
	return t.tags.ofType.At(typ).(int64)
}

// isDirect reports whether an interface holds a value of typ itself, and not the address of a copy.
func isDirect(typ types.Type) bool {
	_, isPointer := typ.Underlying().(*types.Pointer)
	return isPointer || isFunction(typ) || gotype.IsUnsafePointer(typ)
}

func (t *translator) makeInterface(v value, typ types.Type) value {
	typ = types.Default(typ)
	var data *ir.Value
	switch {
	case isDirect(typ):
		data = v.parts[0]
	case gotype.Sizes.Sizeof(typ) == 0:
		data = t.Const(ir.Ptr, 0)
	case !t.shape(typ).large() && !slices.ContainsFunc(v.parts, func(part *ir.Value) bool { return !part.IsConst() }):
		data = t.address(t.constantTable(v, typ))
	default:
		data = t.Emit(variable(typ, "a value in an interface"))
		t.store(typ, data, v)
	}
	return value{parts: []*ir.Value{t.Int(t.typeTag(typ)), data}, boxes: []*box{{value: v, t: typ}}}
}

// constantTable returns a table that holds a value whose parts are all constants.
func (t *translator) constantTable(v value, typ types.Type) *ir.Symbol {
	data := make([]byte, gotype.Sizes.Sizeof(typ))
	for i, l := range t.shape(typ).leaves {
		copy(data[l.offset:][:l.mem.Size()], binary.LittleEndian.AppendUint64(nil, uint64(v.parts[i].Aux)))
	}
	return &ir.Symbol{Space: ir.Table, Size: int64(len(data)), Align: 8, Data: data, Name: "a constant"}
}

// unbox returns the value in an interface that is known to hold a typ.
func (t *translator) unbox(v value, typ types.Type) value {
	switch {
	case v.boxes != nil && types.Identical(v.boxes[0].t, typ):
		return v.boxes[0].value
	case isDirect(typ):
		return scalar(v.parts[1])
	}
	return t.load(typ, v.parts[1])
}

// boxIn returns what is known of the contents of v if it is an interface, and otherwise v itself.
func boxIn(v value, typ types.Type) *box {
	if v.boxes != nil && types.IsInterface(typ) {
		return v.boxes[0]
	}
	return &box{value: v, t: typ}
}

func (t *translator) typeAssert(x *ssa.TypeAssert) value {
	v, typ := t.get(x.X), x.AssertedType
	var ok *ir.Value
	contents := func() value { return v }
	if wanted, isInterface := typ.Underlying().(*types.Interface); isInterface {
		for method := range wanted.Methods() {
			t.source.reached[method] = true
		}
		ok = t.askType(v.parts[0], func(held types.Type) *ir.Value { return t.truth(held != nil && types.Implements(held, wanted)) })
	} else {
		ok = t.Test(ir.Eq, v.parts[0], t.Int(t.typeTag(typ)))
		contents = func() value { return t.unbox(v, typ) }
	}
	if x.CommaOk {
		return value{tuple: []value{t.when(ok, typ, contents), scalar(ok)}}
	}
	t.check(ok, fmt.Sprintf("interface conversion: %s is not %s", t.name(x.X.Type()), t.name(typ)))
	return t.when(t.truth(!ok.Is(0)), typ, contents)
}

// askType returns the answer to a question about the type that has a tag. The type is nil for a
// nil interface.
func (t *translator) askType(tag *ir.Value, answer func(types.Type) *ir.Value) *ir.Value {
	if tag.IsConst() {
		return answer(t.dynamicOf(tag.Aux).typ)
	}
	r := t.startRoutine(tupleOf(), nil, tupleOf(types.Typ[types.Bool]))
	return t.dispatch(&dispatch{
		routine: r, tag: tag, ifNil: true,
		accepts: func(d dynamic) bool { return d.typ != nil },
		arm:     func(d dynamic) []value { return []value{scalar(answer(d.typ))} },
	})[0].parts[0]
}

// dynamicOf returns what a tag stands for, which is nothing for 0.
func (t *translator) dynamicOf(tag int64) dynamic {
	if tag < firstTag || tag-firstTag >= int64(len(t.dynamics)) {
		return dynamic{}
	}
	return t.dynamics[tag-firstTag]
}

const nilDereference = "nil pointer dereference"

// callMethod translates a call through an interface.
func (t *translator) callMethod(c *ssa.Call, receiver value, args []value) value {
	method, static := c.Call.Method, c.Call.Value.Type()
	accepts := func(d dynamic) bool {
		return d.typ != nil && types.Implements(d.typ, static.Underlying().(*types.Interface))
	}
	call := func(typ types.Type, args []value) value {
		fn := t.source.ssa.LookupMethod(typ, method.Pkg(), method.Name())
		return t.callKnown(c, t.source.closureOf(fn), slices.Concat([]value{t.unbox(args[0], typ)}, args[1:]))
	}
	args = slices.Concat([]value{receiver}, args)
	tag := receiver.parts[0]
	if tag.IsConst() && accepts(t.dynamicOf(tag.Aux)) {
		return call(t.dynamicOf(tag.Aux).typ, args)
	}
	t.check(t.Test(ir.Ne, tag, t.Int(0)), nilDereference)
	return t.callDynamic(c, args, func(args []value) *dispatch {
		return &dispatch{tag: args[0].parts[0], accepts: accepts, arm: func(d dynamic) []value { return listOf(call(d.typ, args), c) }}
	})
}

// listOf undoes [translator.results] for the result of a call.
func listOf(result value, c *ssa.Call) []value {
	if c.Call.Signature().Results().Len() == 1 {
		return []value{result}
	}
	return result.tuple
}
