package front

import (
	"go/types"
	"math"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

func (t *translator) call(c *ssa.Call) value {
	if v, ok := t.variableCall(c); ok {
		return v
	}
	if c.Call.IsInvoke() {
		t.refuseType(c.Call.Value.Type())
	}
	if builtin, ok := c.Call.Value.(*ssa.Builtin); ok {
		return t.builtin(builtin.Name(), c)
	}
	callee := t.get(c.Call.Value).function
	if callee == nil {
		t.check(t.Const(ir.Bool, 0), "call of a nil function")
		return t.results(t.join(nil, c.Call.Signature().Results()))
	}
	path, name := nameOf(callee.fn)
	if advice, ok := hostPackages[path]; ok {
		t.refuse("a kernel cannot call "+callee.fn.String(), advice)
	}
	args := t.getAll(c.Call.Args)
	if v, ok := t.intrinsic(path, name, c, args); ok {
		return v
	}
	for _, arg := range args {
		if arg.boxes != nil {
			t.refuseType(types.NewInterfaceType(nil, nil))
		}
	}
	if path == "math" && name == "Pow" && t.frame.fn == t.portable(callee.fn) {
		return scalar(t.powerOfMinusZero(args[1].parts[0]))
	} else if path == "math" {
		callee = t.source.closureOf(t.portable(callee.fn))
	}
	return t.results(t.inline(callee, args, t.At))
}

func (t *translator) results(values []value) value {
	if len(values) == 1 {
		return values[0]
	}
	return value{tuple: values}
}

// hostPackages has advice on packages that a kernel cannot call. It is more useful than the
// error that inlining them would end in.
var hostPackages = map[string]string{
	"fmt":         "use kernel.Printf, or panic with a constant string",
	"log":         "use kernel.Printf",
	"errors":      "return a number or a bool, or panic with a constant string",
	"sync":        "use kernel.Sync, or the atomic functions of package kernel",
	"sync/atomic": "use the atomic functions of package kernel",
	"os":          "do that on the host",
	"time":        "time the launch with an event",
	"math/rand":   "give each thread a generator of its own, such as a PCG of math/rand/v2",
}

// nameOf returns the package and the name, without type arguments, of a function that is
// declared in source. A method's name has the form "Half.Float32".
func nameOf(fn *ssa.Function) (path, name string) {
	if fn.Origin() != nil {
		fn = fn.Origin()
	} else if fn.Synthetic != "" {
		return "", ""
	}
	object := fn.Object()
	if object == nil || object.Pkg() == nil {
		return "", ""
	}
	name = object.Name()
	if fn.Signature.Recv() != nil {
		name = types.TypeString(fn.Signature.Recv().Type(), types.RelativeTo(object.Pkg())) + "." + name
	}
	return object.Pkg().Path(), name
}

// portable returns the pure Go version of a function of package math, which may otherwise
// be assembly on the machine that compiles.
func (t *translator) portable(fn *ssa.Function) *ssa.Function {
	name := fn.Name()
	plain := fn.Pkg.Func(strings.ToLower(name[:1]) + name[1:])
	if plain != nil && fn.Pkg.Func("arch"+name) != nil && types.Identical(plain.Signature, fn.Signature) {
		return plain
	}
	return fn
}

// powerOfMinusZero replaces the one recursive call in math.Pow. That call has the base -0,
// and an exponent y that is neither 0 nor NaN.
func (t *translator) powerOfMinusZero(y *ir.Value) *ir.Value {
	half := t.Do(ir.FMul, y, t.Float(ir.F64, 0.5))
	odd := t.Test(ir.FEq, t.Do(ir.FSub, half, t.Do(ir.Floor, half)), t.Float(ir.F64, 0.5))
	size := t.Choose(t.Test(ir.FLt, y, t.Float(ir.F64, 0)), t.Float(ir.F64, math.Inf(1)), t.Float(ir.F64, 0))
	return t.Choose(odd, t.Do(ir.FNeg, size), size)
}

func (t *translator) builtin(name string, c *ssa.Call) value {
	operands := c.Call.Args
	args := t.getAll(operands)
	switch name {
	case "len", "cap":
		typ := operands[0].Type().Underlying()
		if p, ok := typ.(*types.Pointer); ok {
			typ = p.Elem().Underlying()
		}
		if array, ok := typ.(*types.Array); ok {
			return scalar(t.Int(array.Len()))
		}
		return scalar(args[0].parts[pick(name == "len", 1, 2)])
	case "min", "max":
		op := pick(name == "min", ir.MinS, ir.MaxS)
		switch {
		case is(c.Type(), types.IsString):
			t.refuseStrings()
		case is(c.Type(), types.IsFloat):
			op = pick(name == "min", ir.FMin, ir.FMax)
		case is(c.Type(), types.IsUnsigned):
			op = pick(name == "min", ir.MinU, ir.MaxU)
		}
		extreme := args[0].parts[0]
		for _, arg := range args[1:] {
			extreme = t.Do(op, extreme, arg.parts[0])
		}
		return scalar(extreme)
	case "real", "imag":
		return scalar(args[0].parts[pick(name == "real", 0, 1)])
	case "complex":
		return scalar(args[0].parts[0], args[1].parts[0])
	case "copy":
		return scalar(t.copySlice(args[0], args[1], elem(operands[0].Type())))
	case "clear":
		typ := elem(operands[0].Type())
		t.repeat(args[0].parts[1], func(i *ir.Value) { t.store(typ, t.element(args[0].parts[0], i, typ), t.constant(typ, nil)) })
	case "print", "println":
		boxes := make([]*box, len(args))
		for i, arg := range args {
			boxes[i] = &box{value: arg, t: operands[i].Type()}
		}
		t.printBuiltin(name == "println", boxes)
	case "ssa:wrapnilchk":
		return pointer(t.deref(args[0]))
	case "Sizeof":
		return scalar(t.Int(sizes.Sizeof(operands[0].Type())))
	case "Alignof":
		return scalar(t.Int(sizes.Alignof(operands[0].Type())))
	case "append":
		t.refuse("a kernel cannot allocate on the heap, as append may", "reslice within the capacity, and assign")
	case "recover", "ssa:deferstack":
		t.refuse("a kernel cannot defer a call or recover", "a panic stops the thread, and becomes the error of the launch")
	default:
		t.refuse("a kernel cannot call "+name, "use slices and arrays")
	}
	return value{}
}
