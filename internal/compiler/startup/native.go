package startup

import (
	"cmp"
	"go/types"
	"math"
	"math/bits"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/gotype"
	"github.com/gustgpu/gust/internal/core/source"
)

// declared returns the function or method in source that fn is, or is an instance or a wrapper of.
func declared(fn *ssa.Function) *types.Func {
	object, _ := fn.Object().(*types.Func)
	if object == nil || object.Pkg() == nil {
		return nil
	}
	return object.Origin()
}

// pathOf returns the path of the package that declares fn, or "" for a function literal.
func pathOf(fn *ssa.Function) string {
	object := declared(fn)
	if object == nil {
		return ""
	}
	return object.Pkg().Path()
}

// built returns fn with its body, if there is one. For the assembly of package math/big it returns
// the function in Go that does the same.
func built(fn *ssa.Function) *ssa.Function {
	if fn.Blocks != nil || declared(fn) == nil {
		return fn
	}
	home := fn.Prog.Package(declared(fn).Pkg())
	home.Build()
	if fn.Blocks == nil && pathOf(fn) == "math/big" {
		return cmp.Or(home.Func(fn.Name()+"_g"), fn)
	}
	return fn
}

// dependsOnEnvironment reports whether a package of the standard library has state that the linker,
// the runtime or the operating system sets.
func dependsOnEnvironment(path string) bool {
	switch path {
	case "runtime", "syscall", "os", "reflect", "flag", "testing", "internal/reflectlite", "internal/godebug":
		return true
	}
	return strings.HasPrefix(path, "runtime/") || strings.HasPrefix(path, "internal/runtime/")
}

// These functions of package math are assembly on some hosts, or take long to interpret.
var (
	unaryMath = map[string]func(float64) float64{
		"Sqrt": math.Sqrt, "Floor": math.Floor, "Ceil": math.Ceil, "Trunc": math.Trunc, "Exp": math.Exp, "Exp2": math.Exp2,
		"Log": math.Log, "Sin": math.Sin, "Cos": math.Cos,
	}
	binaryMath = map[string]func(x, y float64) float64{"Hypot": math.Hypot, "Max": math.Max, "Min": math.Min, "Pow": math.Pow}
)

// native runs a function of the standard library that the machine does not interpret.
func (m *machine) native(fn *ssa.Function, args []Value) (Value, bool) {
	object := declared(fn)
	if object == nil || len(fn.FreeVars) > 0 {
		return nil, false
	}
	name := object.Name()
	switch object.Pkg().Path() {
	case "math":
		return m.mathematics(name, args)
	case "math/bits":
		return wideArithmetic(name, args)
	case "sync":
		return m.synchronize(fn, args)
	case "sync/atomic":
		if fn.Signature.Recv() == nil {
			return m.atomic(name, gotype.Elem(fn.Signature.Params().At(0).Type()), args)
		}
	case "unique":
		if name == "Make" && m.group.home.PkgPath == "net/netip" { // its handles all differ, and no other package has their type
			return m.newHandle(fn, args[0]), true
		}
	case "internal/abi":
		if name == "NoEscape" {
			return args[0], true
		}
	case "crypto/internal/constanttime":
		if name == "boolToUint8" { // which Go's compiler replaces
			return args[0], true
		}
	case "internal/bytealg":
		return m.byteAlgorithm(name, args)
	}
	return nil, false
}

func (m *machine) mathematics(name string, args []Value) (Value, bool) {
	switch name {
	case "Exp", "Exp2", "Hypot": // some hosts have assembly for them
		m.roundAsHost("math." + name)
	case "Log", "Sin", "Cos", "Pow":
		// Once rounding is known to matter, nothing is gained by following them.
		if !m.group.roundingMatters || !source.RoundsPlainly() {
			return nil, false
		}
	}
	float := func(i int) float64 { return math.Float64frombits(args[i].(uint64)) }
	if f, ok := unaryMath[name]; ok {
		return math.Float64bits(f(float(0))), true
	} else if f, ok := binaryMath[name]; ok {
		return math.Float64bits(f(float(0), float(1))), true
	}
	return nil, false
}

// newHandle is unique.Make for a value that it has not seen.
func (m *machine) newHandle(fn *ssa.Function, v Value) Value {
	typ := fn.Signature.Params().At(0).Type()
	address, handle := m.allocate(typ, 1), &Memory{Data: make([]byte, 8)}
	m.store(typ, address, v)
	handle.Store(types.NewPointer(typ), 0, address)
	return handle
}

// wideArithmetic is what the tables of fields and curves spend most of their time in.
func wideArithmetic(name string, args []Value) (Value, bool) {
	var first, second uint64
	switch name {
	case "Mul64":
		first, second = bits.Mul64(args[0].(uint64), args[1].(uint64))
	case "Add64":
		first, second = bits.Add64(args[0].(uint64), args[1].(uint64), args[2].(uint64))
	case "Sub64":
		first, second = bits.Sub64(args[0].(uint64), args[1].(uint64), args[2].(uint64))
	default:
		return nil, false
	}
	return []Value{first, second}, true
}

func (m *machine) synchronize(fn *ssa.Function, args []Value) (Value, bool) {
	switch {
	case isOnceDo(fn):
		m.do(notNil(args[0]), args[1].(*Func))
		return nil, true
	case slices.Contains([]string{"OnceFunc", "OnceValue", "OnceValues"}, declared(fn).Name()):
		return m.newOnceFunc(args[0].(*Func)), true
	case isBookkeeping(fn) && fn.Name() == "Get":
		return m.newFromPool(notNil(args[0]), gotype.Elem(fn.Signature.Recv().Type())), true
	}
	return nil, isBookkeeping(fn)
}

// isBookkeeping reports whether fn is a method of a lock or a sync.Pool. No value depends on what
// such a method does to its receiver.
func isBookkeeping(fn *ssa.Function) bool {
	if pathOf(fn) != "sync" || fn.Synthetic != "" || fn.Signature.Recv() == nil {
		return false
	}
	switch fn.Name() {
	case "Lock", "Unlock", "RLock", "RUnlock", "Get", "Put":
		return true
	}
	return false
}

// newFromPool is sync.Pool.Get for a pool that is empty, as any may be.
func (m *machine) newFromPool(pool Pointer, typ types.Type) Value {
	field, index, _ := types.LookupFieldOrMethod(typ, true, nil, "New")
	offset := gotype.Offsets(typ.Underlying().(*types.Struct))[index[0]]
	f := m.load(field.Type(), pool.plus(offset)).(*Func)
	if f == nil {
		return (*Interface)(nil)
	}
	return m.call(f, nil)
}

func (m *machine) atomic(name string, typ types.Type, args []Value) (Value, bool) {
	switch {
	case strings.HasPrefix(name, "Load"):
		return m.load(typ, args[0].(Pointer)), true
	case strings.HasPrefix(name, "Store"):
		m.store(typ, args[0].(Pointer), args[1])
		return nil, true
	}
	return nil, false
}

func (m *machine) byteAlgorithm(name string, args []Value) (Value, bool) {
	text := func(i int) string {
		if c, ok := args[i].(uint64); ok {
			return string([]byte{byte(c)})
		}
		elements, _ := m.contents(args[i], 1)
		return string(elements.Data)
	}
	switch strings.TrimSuffix(name, "String") {
	case "Index", "IndexByte":
		return uint64(strings.Index(text(0), text(1))), true
	case "Count":
		return uint64(strings.Count(text(0), text(1))), true
	case "Compare":
		return uint64(strings.Compare(text(0), text(1))), true
	case "MakeNoZero":
		n := int64(args[0].(uint64))
		return Slice{m.allocate(types.Typ[types.Byte], n), n, n}, true
	}
	return nil, false
}
