package front

import (
	"fmt"
	"go/types"
	"iter"
	"slices"

	"github.com/gustgpu/gust/internal/compiler/gotype"
	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/core/program"
)

// ElementOf returns the element of a slice or a pointer, for which the host passes a buffer. It returns nil
// for any other type, and for a type parameter.
func ElementOf(typ types.Type) types.Type {
	switch u := typ.Underlying().(type) {
	case *types.Slice:
		return u.Elem()
	case *types.Pointer:
		return u.Elem()
	}
	return nil
}

// HoldsBuffers reports whether a type is a slice or a pointer, or a struct or an array that has one.
func HoldsBuffers(typ types.Type) bool {
	switch u := typ.Underlying().(type) {
	case *types.Array:
		return HoldsBuffers(u.Elem())
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(u.Fields()), func(f *types.Var) bool { return HoldsBuffers(f.Type()) })
	}
	return ElementOf(typ) != nil
}

// Parts yields the pieces in which the host passes a parameter, each as an expression that starts with name.
// A struct or an array that holds buffers is passed piece by piece, without its blank fields.
func Parts(name string, typ types.Type) iter.Seq2[string, types.Type] {
	return func(yield func(string, types.Type) bool) {
		yieldParts(name, typ, nil, func(name string, typ types.Type, _ []int) bool { return yield(name, typ) })
	}
}

// yieldParts also gives the path to each part: the indices of the fields and the elements that lead there.
func yieldParts(name string, typ types.Type, path []int, yield func(string, types.Type, []int) bool) (more bool) {
	if !HoldsBuffers(typ) || ElementOf(typ) != nil {
		return yield(name, typ, path)
	}
	more = true
	switch u := typ.Underlying().(type) {
	case *types.Array:
		for i := 0; more && int64(i) < min(u.Len(), program.MaxWords+1); i++ {
			more = yieldParts(fmt.Sprintf("%s[%d]", name, i), u.Elem(), append(path, i), yield)
		}
	case *types.Struct:
		for i := 0; more && i < u.NumFields(); i++ {
			field := u.Field(i)
			more = field.Name() == "_" || yieldParts(name+"."+field.Name(), field.Type(), append(path, i), yield)
		}
	}
	return more
}

// HasFewParts reports whether the parameters of a function have no more [Parts] than a kernel can have.
func HasFewParts(signature *types.Signature) bool {
	count := 0
	for param := range signature.Params().Variables() {
		for range Parts("", param.Type()) {
			count++
			if count > program.MaxWords {
				return false
			}
		}
	}
	return true
}

// parameter adds the parts of a parameter to the kernel, and returns its value. In an instance,
// its type is not the declared one.
func (t *translator) parameter(declared *types.Var, typ types.Type) value {
	if !HoldsBuffers(declared.Type()) || ElementOf(declared.Type()) != nil {
		return t.argument(declared.Name(), declared.Type(), typ)
	}
	whole := t.temporary(typ)
	t.store(typ, whole, t.constant(typ, nil))
	yieldParts(declared.Name(), declared.Type(), nil, func(name string, declared types.Type, path []int) bool {
		address, part := t.follow(whole, typ, path)
		t.store(part, address, t.argument(name, declared, part))
		return true
	})
	return t.load(typ, whole)
}

// follow returns the address and the type of a part of the value at an address.
func (t *translator) follow(address *ir.Value, typ types.Type, path []int) (*ir.Value, types.Type) {
	offset := int64(0)
	for _, i := range path {
		if fields, ok := typ.Underlying().(*types.Struct); ok {
			typ = fields.Field(i).Type()
			offset += gotype.Offsets(fields)[i]
		} else {
			typ = gotype.Elem(typ)
			offset += int64(i) * gotype.Sizes.Sizeof(typ)
		}
	}
	return t.Plus(address, offset), typ
}

func (t *translator) addParam(p program.Param) {
	t.Params = append(t.Params, p)
	if program.Words(t.Params) > program.MaxWords {
		t.refuseRoom()
	}
}

// argument adds one part of a parameter to the kernel, and returns its value.
func (t *translator) argument(name string, declared, typ types.Type) value {
	p := program.Param{Name: name, Kind: program.Value, Type: program.Composite, Align: 1}
	data, advice := typ, "pass numbers and slices of them, and keep indices in place of pointers"
	switch declared.Underlying().(type) {
	case *types.Slice:
		p.Kind, data = program.Slice, ElementOf(typ)
	case *types.Pointer:
		p.Kind, data = program.Pointer, ElementOf(typ)
	default:
		if HoldsBuffers(typ) {
			advice = "a type argument can hold only numbers and bools, so declare each slice as a parameter of the kernel"
		}
	}
	if p.Kind == program.Value && pointerIn(data) == nil && gotype.Sizes.Sizeof(data) == 0 {
		t.addParam(p)
		return t.constant(data, nil)
	}
	t.requirePlain(data, "the host cannot pass", advice)
	if gotype.Is(data, types.IsNumeric|types.IsBoolean) {
		p.Type = types.Typ[data.Underlying().(*types.Basic).Kind()].Name()
	}
	size := gotype.Sizes.Sizeof(data)
	// The elements of a buffer are aligned to more than Go asks for.
	p.Size, p.Align = int(size), int(min(size&-size, ir.MaxAlign))
	offset := 8 * int64(program.Words(t.Params))
	t.addParam(p)

	arg := func(op ir.Op, mem ir.Type, at int64, memory *ir.Symbol) *ir.Value {
		return t.atEntry(ir.Value{Op: op, Type: mem.Loaded(), Mem: mem, Aux: offset + at, Sym: memory})
	}
	if p.Kind != program.Value {
		address := arg(ir.Arg, ir.Ptr, 0, &ir.Symbol{Space: ir.Global, Align: int64(p.Align), Param: len(t.Params) - 1, Name: p.Name})
		if p.Kind == program.Pointer {
			return scalar(address)
		}
		length := arg(ir.Length, ir.I64, 8, nil)
		return scalar(address, length, length)
	}
	return t.load(data, t.address(&ir.Symbol{Space: ir.Arguments, Size: size, Align: 8, Param: len(t.Params) - 1, Name: p.Name}))
}
