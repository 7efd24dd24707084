// Package gotype answers the questions about Go's types that several parts of the compiler ask.
package gotype

import (
	"go/types"
	"slices"
)

// Sizes is the layout of the 64-bit hosts, which devices share.
var Sizes = types.SizesFor("gc", "amd64")

// Offsets returns the offset of each field of s.
func Offsets(s *types.Struct) []int64 { return Sizes.Offsetsof(slices.Collect(s.Fields())) }

// Elem returns what a pointer points to, or the element of an array, a slice, a map or a string.
func Elem(typ types.Type) types.Type {
	if container, ok := typ.Underlying().(interface{ Elem() types.Type }); ok {
		return container.Elem()
	}
	return types.Typ[types.Byte]
}

// Is reports whether typ is a basic type with any of some properties.
func Is(typ types.Type, info types.BasicInfo) bool {
	basic, ok := typ.Underlying().(*types.Basic)
	return ok && basic.Info()&info != 0
}

// IsUnsafePointer reports whether typ is unsafe.Pointer, or is defined as that.
func IsUnsafePointer(typ types.Type) bool { return typ.Underlying() == types.Typ[types.UnsafePointer] }

// Embeds reports whether typ is a struct with an embedded field, from which it may have methods.
func Embeds(typ types.Type) bool {
	s, ok := typ.Underlying().(*types.Struct)
	return ok && slices.ContainsFunc(slices.Collect(s.Fields()), (*types.Var).Embedded)
}
