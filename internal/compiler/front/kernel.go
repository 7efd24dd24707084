package front

import (
	"fmt"
	"go/types"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/core/program"
)

// Kernel translates a function of the package, or returns an *[ir.Error].
func (s *Source) Kernel(object *types.Func) (f *ir.Func, err error) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case *ir.Error:
			f, err = nil, p
		default:
			panic(p)
		}
	}()
	fn := s.ssa.FuncValue(object)
	t := newTranslator(s, fn)
	t.Name, t.At.Func = object.Name(), object.Name()
	t.refuseBroken(fn, nil)
	switch {
	case fn.Signature.Recv() != nil:
		t.refuse("a method cannot be a kernel", "call it from a function that is one")
	case fn.Signature.TypeParams() != nil:
		t.refuse("a generic function cannot be a kernel", "write a kernel for each type, which calls it")
	case fn.Signature.Results() != nil:
		t.refuse("a kernel cannot have results", "store them through a slice or a pointer")
	case fn.Signature.Variadic():
		t.refuse("a kernel cannot be variadic", "take a slice")
	}
	if t.Threads, err = s.declaredBlock(object); err != nil {
		return nil, err
	}

	t.body(fn, func() (args []value) {
		for param := range fn.Signature.Params().Variables() {
			t.At = s.origin(param.Pos(), fn, nil)
			args = append(args, t.argument(param))
		}
		return args
	})
	return t.Func, nil
}

// argument adds a parameter to the kernel, and returns its value.
func (t *translator) argument(v *types.Var) value {
	p := program.Param{Name: v.Name(), Kind: program.Value, Type: "composite"}
	offset := 8 * int64(program.Words(t.Params))
	data := v.Type()
	switch u := v.Type().Underlying().(type) {
	case *types.Slice:
		p.Kind, data = program.Slice, u.Elem()
	case *types.Pointer:
		p.Kind, data = program.Pointer, u.Elem()
	}
	t.requirePlain(data, "the host cannot pass", "pass each slice as a parameter of its own, and keep indices in place of pointers")
	if is(data, types.IsNumeric|types.IsBoolean) {
		p.Type = types.Typ[data.Underlying().(*types.Basic).Kind()].Name()
	}
	size := sizes.Sizeof(data)
	// The elements of a buffer are aligned to more than Go asks for.
	p.Size, p.Align = int(size), int(min(size&-size, ir.MaxAlign))
	t.Params = append(t.Params, p)
	if program.Words(t.Params) > program.MaxWords {
		t.refuse(fmt.Sprintf("the parameters take more than %d bytes", 8*(program.MaxWords-1)), "pass a pointer to the large ones")
	}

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
