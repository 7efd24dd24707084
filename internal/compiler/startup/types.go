package startup

import (
	"go/types"
	"slices"

	"github.com/gustgpu/gust/internal/compiler/gotype"
)

// fieldsOf returns the types that a value of an array, a struct or a tuple is made of, and whether
// typ is one of those.
func fieldsOf(typ types.Type) (fields []types.Type, ok bool) {
	switch u := typ.Underlying().(type) {
	case *types.Array:
		if u.Len() == 0 { // as is the field that makes a struct incomparable
			return nil, true
		}
		return []types.Type{u.Elem()}, true
	case *types.Struct:
		for field := range u.Fields() {
			fields = append(fields, field.Type())
		}
		return fields, true
	case *types.Tuple:
		for result := range u.Variables() {
			fields = append(fields, result.Type())
		}
		return fields, true
	}
	return nil, false
}

// addressesIn returns the types of the parts of a value through which memory can be changed.
func addressesIn(typ types.Type) (found []types.Type) {
	if fields, ok := fieldsOf(typ); ok {
		for _, field := range fields {
			found = append(found, addressesIn(field)...)
		}
		return found
	}
	if _, isBasic := typ.Underlying().(*types.Basic); isBasic && !gotype.IsUnsafePointer(typ) {
		return nil
	}
	return []types.Type{typ}
}

// Dynamic reports whether typ is a function, an interface, a map, a channel or an unsafe.Pointer.
// The type of such a value does not say what memory it leads to.
func Dynamic(typ types.Type) bool {
	switch typ.Underlying().(type) {
	case *types.Signature, *types.Interface, *types.Map, *types.Chan:
		return true
	}
	return gotype.IsUnsafePointer(typ)
}

func holdsDynamic(typ types.Type) bool { return slices.ContainsFunc(addressesIn(typ), Dynamic) }

// Reaches reports whether wanted holds of typ, of a part of it, or of a type that it points to.
func Reaches(typ types.Type, wanted func(types.Type) bool) bool {
	seen := make(map[types.Type]bool)
	for work := []types.Type{typ}; len(work) > 0; work = work[1:] {
		t := work[0]
		if seen[t] {
			continue
		}
		seen[t] = true
		if wanted(t) {
			return true
		}
		fields, _ := fieldsOf(t)
		work = append(work, fields...)
		if container, ok := t.Underlying().(interface{ Elem() types.Type }); ok {
			work = append(work, container.Elem())
		}
	}
	return false
}

// hasMethods reports whether a value of a type, or its address, has any method.
func hasMethods(typ types.Type) bool {
	return types.NewMethodSet(typ).Len() > 0 || types.NewMethodSet(types.NewPointer(typ)).Len() > 0
}

// OnlyNilDynamics reports whether a variable's only addresses are those for which [Dynamic] holds, and all are nil.
func (o *Object) OnlyNilDynamics() bool {
	return len(o.Refs) == 0 && !slices.ContainsFunc(addressesIn(o.Type), func(t types.Type) bool { return !Dynamic(t) })
}
