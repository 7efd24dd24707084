package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/types"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/tools/go/packages"

	"github.com/gustgpu/gust/cmd/gust/internal/npy"
	"github.com/gustgpu/gust/internal/core/program"
)

const (
	// composite is the type that a compiled kernel records for any array or struct.
	composite  = "composite"
	kernelPath = "github.com/gustgpu/gust/kernel"
)

var arraysOfGoTypes = map[string]npy.Type{
	"int8": "i1", "int16": "i2", "int32": "i4", "int64": "i8", "int": "i8",
	"uint8": "u1", "uint16": "u2", "uint32": "u4", "uint64": "u8", "uint": "u8", "uintptr": "u8",
	"float32": "f4", "float64": "f8", "complex64": "c8", "complex128": "c16", "bool": "b1",
}

// deviceSizes lays types out as kernels see them.
var deviceSizes = types.SizesFor("gc", "amd64")

// goElements returns the element of each parameter of a kernel that has compiled. It
// reads the source again only for arrays and structs.
func goElements(ctx context.Context, path, name string, params []program.Param) ([]element, error) {
	elements := make([]element, len(params))
	var declared *types.Tuple
	for i, p := range params {
		if p.Type != composite {
			elements[i] = element{name: p.Type, number: arraysOfGoTypes[p.Type]}
			continue
		}
		if declared == nil {
			var err error
			if declared, err = declaredParams(ctx, path, name); err != nil {
				return nil, err
			}
		}
		t := declared.At(i).Type()
		if p.Kind != program.Value {
			t = t.Underlying().(interface{ Elem() types.Type }).Elem()
		}
		elements[i] = elementOf(t)
		elements[i].name = types.TypeString(t, (*types.Package).Name)
	}
	return elements, nil
}

// declaredParams finds a function where the compiler does: in the file's package, in the
// file alone, or in the file with the imports of gust's own source.
func declaredParams(ctx context.Context, path, name string) (*types.Tuple, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	attempts := [][2]string{{filepath.Dir(path), "file=" + path}, {filepath.Dir(path), path}}
	if _, self, _, ok := runtime.Caller(0); ok && filepath.IsAbs(self) {
		attempts = append(attempts, [2]string{filepath.Dir(self), path})
	}
	var first error
	for _, attempt := range attempts {
		loaded, err := packages.Load(&packages.Config{Context: ctx, Dir: attempt[0], Mode: packages.LoadAllSyntax}, attempt[1])
		first = cmp.Or(first, err)
		if len(loaded) != 1 || !allListed(loaded) {
			continue
		}
		if f, ok := loaded[0].Types.Scope().Lookup(name).(*types.Func); ok {
			return f.Signature().Params(), nil
		}
	}
	return nil, fmt.Errorf("read the types of %s's parameters: %w", name, cmp.Or(first, errors.New("its package does not load")))
}

// allListed reports whether the go command found the packages and all that they import.
func allListed(loaded []*packages.Package) bool {
	for p := range packages.Postorder(loaded) {
		if slices.ContainsFunc(p.Errors, func(e packages.Error) bool { return e.Kind == packages.ListError }) {
			return false
		}
	}
	return true
}

// elementOf describes a type that has a size, but for its name.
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

// isKernelType reports whether s underlies that type of package kernel. Its field tells,
// since Half and BFloat16 have identical underlying types.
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
		fields, size, numbers = append(fields, e), size-fieldSize, numbers+e.numbers()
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
