package main

import (
	"go/types"
	"slices"

	"github.com/gustgpu/gust/cmd/gust/internal/npy"
	"github.com/gustgpu/gust/internal/core/program"
)

const kernelPath = "github.com/gustgpu/gust/kernel"

var arraysOfGoTypes = map[string]npy.Type{
	"int8": "i1", "int16": "i2", "int32": "i4", "int64": "i8", "int": "i8",
	"uint8": "u1", "uint16": "u2", "uint32": "u4", "uint64": "u8", "uint": "u8", "uintptr": "u8",
	"float32": "f4", "float64": "f8", "complex64": "c8", "complex128": "c16", "bool": "b1",
}

// deviceSizes lays types out as kernels see them.
var deviceSizes = types.SizesFor("gc", "amd64")

// goElement returns the element of a kernel's parameter p, which is declared with the type t.
func goElement(p program.Param, t types.Type) element {
	if p.Type != program.Composite {
		return element{name: p.Type, number: arraysOfGoTypes[p.Type]}
	}
	if p.Kind != program.Value {
		t = t.Underlying().(interface{ Elem() types.Type }).Elem()
	}
	e := elementOf(t)
	e.name = types.TypeString(t, (*types.Package).Name)
	return e
}

// elementOf describes a type whose size is not zero. It leaves the name empty.
func elementOf(t types.Type) element {
	size := int(deviceSizes.Sizeof(t))
	switch u := t.Underlying().(type) {
	case *types.Basic:
		return element{number: arraysOfGoTypes[types.Typ[u.Kind()].Name()]}
	case *types.Array:
		return elementOf(u.Elem()).repeated(int(u.Len()))
	case *types.Struct:
		switch {
		case isKernelType(u, "Half"):
			return element{number: "f2"}
		case isKernelType(u, "BFloat16"):
			return element{number: "u2", note: ", the bits of each bfloat16"}
		}
		if e, ok := uniform(u, size); ok {
			return e
		}
	}
	return element{number: "u1", note: ", the bytes of a struct that mixes types; save a view of it as uint8"}.repeated(size)
}

// isKernelType reports whether s underlies the named type of package kernel. It compares the
// fields' identity, since Half and BFloat16 have identical underlying types.
func isKernelType(s *types.Struct, name string) bool {
	field := s.Field(0)
	if field.Pkg() == nil || field.Pkg().Path() != kernelPath {
		return false
	}
	return field.Pkg().Scope().Lookup(name).Type().Underlying().(*types.Struct).Field(0) == field
}

// uniform describes a struct that has one type of number, and no padding.
func uniform(s *types.Struct, size int) (_ element, ok bool) {
	var fields []element
	numbers := 0
	for field := range s.Fields() {
		fieldSize := int(deviceSizes.Sizeof(field.Type()))
		if fieldSize == 0 {
			continue
		}
		e := elementOf(field.Type())
		fields = append(fields, e)
		size -= fieldSize
		numbers += e.numbers()
	}
	first := fields[0]
	switch {
	case size != 0 || slices.ContainsFunc(fields, func(e element) bool { return e.number != first.number || e.note != first.note }):
		return element{}, false
	case len(fields) == 1:
		return first, true
	}
	return element{number: first.number, note: first.note}.repeated(numbers), true
}
