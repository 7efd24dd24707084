package main

import (
	"fmt"
	"regexp"
	"runtime"
	"slices"

	"github.com/ianlancetaylor/demangle"

	"github.com/gustgpu/gust/cmd/gust/internal/npy"
)

// A probe is an empty template, instantiated with a kernel's type. Its mangled symbol spells
// that type, even if the kernel is extern "C".
const (
	probeName   = "gust_signature_of"
	probeSource = "\n\ntemplate <class> __global__ void " + probeName + "() {}\n"
)

func probeFor(kernel string) string { return probeName + "<decltype(" + kernel + ")>" }

// arraysOfCTypes lists what a pointer to each type takes. The char types are missing,
// since C++ reads any memory through them.
var arraysOfCTypes = map[string][]npy.Type{
	"bool":  {"b1", "u1", "i1"},
	"short": {"i2", "u2"}, "int": {"i4", "u4"}, "long long": {"i8", "u8"}, "longlong": {"i8", "u8"},
	"long":  longs(),
	"float": {"f4", "c8"}, "double": {"f8", "c16"},
	"half": {"f2"}, "__half": {"f2"}, "_Float16": {"f2"},
	"__nv_bfloat16": {"u2", "i2"}, "__hip_bfloat16": {"u2", "i2"},
}

// longs returns the types for C's long, whose size on a device is the same as on the host.
func longs() []npy.Type {
	if runtime.GOOS == "windows" {
		return []npy.Type{"i4", "u4"}
	}
	return []npy.Type{"i8", "u8"}
}

// cNumber picks the number out of such names as unsigned int, uint2, float4 and __half2.
var cNumber = regexp.MustCompile(`^(?:unsigned |u)?(.*?)[1-4]?$`)

// checkPointees checks the arrays among args against the parameters that a C++ symbol
// spells. It accepts an argument whose type it cannot tell.
func checkPointees(symbol string, args []*argument) error {
	params := cParams(symbol)
	if len(params) != len(args) {
		return nil
	}
	for i, a := range args {
		pointer, ok := unqualified(params[i]).(*demangle.PointerType)
		if !ok || a.scalar != nil {
			continue
		}
		name := demangle.ASTToString(innermost(pointer.Base))
		takes := arraysOfCTypes[cNumber.FindStringSubmatch(name)[1]]
		if takes != nil && !slices.Contains(takes, a.layout.Type) {
			return a.failure(i, fmt.Errorf("the array's type is %s, but the parameter points to %s, which takes %s", spelling(a.layout.Type), name, spelling(takes[0])))
		}
	}
	return nil
}

// cParams returns the parameters of a kernel's symbol or its probe's, or nil if it is not mangled.
func cParams(symbol string) []demangle.AST {
	tree, _ := demangle.ToAST(symbol)
	typed, ok := tree.(*demangle.Typed)
	if !ok {
		return nil
	}
	signature := typed.Type
	if instance, ok := typed.Name.(*demangle.Template); ok && demangle.ASTToString(instance.Name) == probeName {
		signature = instance.Args[0]
	}
	if pointer, ok := signature.(*demangle.PointerType); ok {
		signature = pointer.Base
	}
	if function, ok := signature.(*demangle.FunctionType); ok {
		return function.Args
	}
	return nil
}

func unqualified(t demangle.AST) demangle.AST {
	switch t := t.(type) {
	case *demangle.TypeWithQualifiers:
		return unqualified(t.Base)
	case *demangle.VendorQualifier:
		return unqualified(t.Type)
	}
	return t
}

// innermost returns the element of an array or of one of HIP's vectors, and any other type itself.
func innermost(t demangle.AST) demangle.AST {
	t = unqualified(t)
	switch t := t.(type) {
	case *demangle.ArrayType:
		return innermost(t.Element)
	case *demangle.Template:
		if demangle.ASTToString(t.Name) == "HIP_vector_type" && len(t.Args) > 0 {
			return t.Args[0]
		}
	}
	return t
}
