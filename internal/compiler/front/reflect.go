package front

import (
	"go/types"

	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// reflect translates the little reflection that libraries do on the way to plain computing: package
// sort measures and swaps a slice, package errors asks whether a type is comparable, and code that
// avoids package unsafe takes the address in a pointer. A reflect.Value exists only while compiling.
func (t *translator) reflect(name string, c *ssa.Call, args []value) value {
	if name == "TypeOf" && isLiteType(c.Type()) {
		return value{parts: args[0].parts}
	}
	if len(args) != 1 || args[0].boxes == nil {
		t.refuseReflection(name)
	}
	known := args[0].boxes[0]
	_, isSlice := known.t.Underlying().(*types.Slice)
	_, isPointer := known.t.Underlying().(*types.Pointer)
	switch {
	case name == "ValueOf" && (isSlice || isPointer):
		return value{parts: t.constant(c.Type(), nil).parts, boxes: args[0].boxes}
	case name == "Swapper" && isSlice:
		return t.swapper(known)
	case name == "Value.Len" && isSlice:
		return scalar(known.parts[1])
	case name == "Value.Pointer":
		return scalar(t.addressBits(known.parts[0]))
	}
	t.refuseReflection(name)
	return value{}
}

func (t *translator) refuseReflection(name string) {
	t.refuse("a kernel cannot use reflection, as in "+name, "use a type switch or a type parameter")
}

// isLiteType reports whether typ is the Type of package reflectlite. In a kernel, such a value is
// the interface whose type it stands for.
func isLiteType(typ types.Type) bool { return typ.String() == "internal/reflectlite.Type" }

// reflectMethod translates a method of such a value.
func (t *translator) reflectMethod(name string, typ value) value {
	if name != "Comparable" {
		t.refuseReflection(name)
	}
	return scalar(t.askType(typ.parts[0], func(held types.Type) *ir.Value { return t.truth(held != nil && types.Comparable(held)) }))
}
