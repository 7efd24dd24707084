package front

import (
	"fmt"
	"go/types"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/core/program"
)

// translator is the state for one kernel. Its methods panic with an *ir.Error.
type translator struct {
	ir.Builder
	source *Source
	frame  *frame
	steps  int
	shapes map[types.Type]*shape
	shared map[ssa.Instruction]*ir.Symbol
	sites  map[string]*program.Site // by their contents
}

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
	t := &translator{source: s, shapes: map[types.Type]*shape{}, shared: map[ssa.Instruction]*ir.Symbol{}, sites: map[string]*program.Site{}}
	t.At = s.origin(fn.Pos(), fn, nil)
	t.Func = &ir.Func{Name: object.Name(), At: t.At}
	t.Func.At.Func = object.Name()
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

	entry, start := t.NewBlock(), t.NewBlock()
	entry.Link(start)
	t.Block = start
	var args []value
	for param := range fn.Signature.Params().Variables() {
		t.At = s.origin(param.Pos(), fn, nil)
		args = append(args, t.argument(param))
	}
	t.At = t.Func.At
	t.inline(&closure{fn: fn}, args, nil)
	t.Order()
	return t.Func, nil
}

// widestAccess is the most that a device loads at once, in bytes.
const widestAccess = 16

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
	p.Size, p.Align = int(size), int(min(size&-size, widestAccess))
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
	copied := t.temporary(data)
	for _, l := range t.appendLeaves(nil, data, 0, false) {
		t.Store(l.mem, t.Plus(copied, l.offset), arg(ir.Arg, l.mem, l.offset, nil))
	}
	return t.load(data, copied)
}

// atEntry adds a value that does not change while the thread runs.
func (t *translator) atEntry(v ir.Value) *ir.Value {
	entry := ir.Builder{Func: t.Func, Block: t.Blocks[0], At: t.Func.At}
	return entry.Emit(v)
}

func (t *translator) refuse(what, advice string) {
	panic(&ir.Error{At: t.At, What: what, Advice: advice})
}

// refuseBroken fails if fn does not compile as Go.
func (t *translator) refuseBroken(fn *ssa.Function, caller *ir.Origin) {
	if fn.Object() != nil {
		if err, ok := t.source.broken[fn.Object().Pos()]; ok {
			panic(&ir.Error{At: t.source.origin(err.Pos, fn, caller), What: err.Msg})
		}
	}
}

// site returns s with the current source position. Equal sites of a kernel are one value.
func (t *translator) site(s program.Site) *program.Site {
	user := t.At.User()
	s.File, s.Line = user.Short, user.Line
	key := fmt.Sprintf("%#v", s)
	if t.sites[key] == nil {
		t.sites[key] = &s
	}
	return t.sites[key]
}

// check stops the thread for a reason, unless ok.
func (t *translator) check(ok *ir.Value, reason string) {
	t.stopUnless(ok, program.Site{Text: strings.ReplaceAll(reason, "%", "%%")})
}

// stopUnless is check for a reason that has operands.
func (t *translator) stopUnless(ok *ir.Value, reason program.Site, words ...*ir.Value) {
	if !ok.Is(1) {
		reason.Kind = program.Stops
		t.Emit(ir.Value{Op: ir.Check, Args: append([]*ir.Value{ok}, words...), Site: t.site(reason)})
	}
}

// repeat adds a loop over the indices below n.
func (t *translator) repeat(n *ir.Value, body func(i *ir.Value)) {
	head := t.NewBlock()
	t.Block.Link(head)
	t.Block = head
	i := t.NewPhi(head, ir.I64)
	inside, after := t.Branch(t.Test(ir.LtS, i, n))
	t.Block = inside
	body(i)
	i.Args = []*ir.Value{t.Int(0), t.With(ir.Add, i, 1)}
	t.Block.Link(head)
	t.Block = after
}
