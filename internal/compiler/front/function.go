package front

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/gotype"
	"github.com/gustgpu/gust/internal/compiler/ir"
)

// frame is one call of a function, which is being inlined.
type frame struct {
	fn        *ssa.Function
	caller    *frame
	call      *ir.Origin // nil for the kernel
	unchecked bool
	values    map[ssa.Value]value
	blocks    map[*ssa.BasicBlock]*target
	work      []*ssa.BasicBlock
	exits     []exit
}

// target is a block that something jumps to.
type target struct {
	block *ir.Block
	phis  []*valuePhi
}

type exit struct {
	block   *ir.Block
	results []value
}

// maxSteps bounds the instructions of a kernel, with its calls inlined.
const maxSteps = 200_000

// inline translates a call from a place, and returns its results.
func (t *translator) inline(c *closure, args []value, call *ir.Origin) []value {
	fn := c.fn
	t.refuseBroken(fn, call)
	t.source.build(fn)
	if fn.Blocks == nil {
		t.refuse(fmt.Sprintf("%s has no body in Go", fn.RelString(t.source.root.Types)), plainGoAdvice)
	}
	args = slices.Concat(args, c.bindings)
	results, ok := t.unlessRecursive(fn, func() []value { return t.expand(fn, args, call) })
	if ok {
		return results
	}
	return t.callRecursive(fn, args, call)
}

// expand translates the body of fn. The arguments are followed by its free variables.
func (t *translator) expand(fn *ssa.Function, args []value, call *ir.Origin) []value {
	f := &frame{fn: fn, caller: t.frame, call: call, unchecked: unchecked(fn), values: map[ssa.Value]value{}, blocks: map[*ssa.BasicBlock]*target{}}
	for i, param := range fn.Params {
		f.values[param] = args[i]
	}
	for i, free := range fn.FreeVars {
		f.values[free] = args[len(fn.Params)+i]
	}
	t.source.exact = t.source.exact || tellsTypesApart(fn)
	at := t.At
	t.frame = f
	if fn.Pos().IsValid() {
		t.At = t.source.origin(fn.Pos(), fn, call)
	}
	// Blocks are translated as jumps reach them. So each comes after its dominators, and an
	// unreachable block may contain what a kernel cannot do.
	t.translate(fn.Blocks[0])
	for ; len(f.work) > 0; f.work = f.work[1:] {
		t.enter(f.work[0])
	}
	t.frame, t.At = f.caller, at
	return t.join(f.exits, fn.Signature.Results())
}

// currentPackage returns the package of the function that is being translated, or nil if that has no source.
func (t *translator) currentPackage() *packages.Package {
	return t.source.files[t.source.root.Fset.File(t.frame.fn.Pos())]
}

func unchecked(fn *ssa.Function) bool {
	for fn.Parent() != nil {
		fn = fn.Parent()
	}
	decl, ok := fn.Syntax().(*ast.FuncDecl)
	return ok && HasDirective(decl, "nobounds")
}

// renewed reports whether phi is the address of a loop variable, which go/ssa allocates anew
// for each iteration. Passing on the variable's value instead leaves no address that
// outlives its iteration.
func renewed(phi *ssa.Phi) bool {
	return !slices.ContainsFunc(phi.Edges, func(edge ssa.Value) bool {
		a, ok := edge.(*ssa.Alloc)
		return !ok || a.Pos() != phi.Pos() || a.Comment != phi.Comment
	})
}

func phisOf(b *ssa.BasicBlock) (phis []*ssa.Phi) {
	for _, instr := range b.Instrs {
		if phi, ok := instr.(*ssa.Phi); ok {
			phis = append(phis, phi)
		}
	}
	return phis
}

// jump ends the current block with an edge.
func (t *translator) jump(from, to *ssa.BasicBlock) {
	phis := phisOf(to)
	values, typs := make([]value, len(phis)), make([]types.Type, len(phis))
	ok := t.attempt(nil, func() {
		for i, phi := range phis {
			typs[i], values[i] = phi.Type(), t.get(phi.Edges[slices.Index(to.Preds, from)])
			if renewed(phi) {
				typs[i] = gotype.Elem(phi.Type())
				values[i] = t.load(typs[i], t.deref(values[i]))
			}
		}
	})
	if !ok {
		return
	}
	f := t.frame
	next := f.blocks[to]
	if next == nil {
		next = &target{block: t.NewBlock()}
		next.block.Unroll = t.source.unrollOf(to)
		next.phis = t.newValuePhis(next.block, tupleOf(typs...))
		f.blocks[to] = next
		f.work = append(f.work, to)
	}
	t.goTo(next.block, next.phis, values)
}

func (t *translator) enter(b *ssa.BasicBlock) {
	target := t.frame.blocks[b]
	t.Block = target.block
	for i, phi := range phisOf(b) {
		t.moveTo(phi.Pos())
		v := t.phiResult(target.phis[i])
		if renewed(phi) {
			p := t.Emit(variable(gotype.Elem(phi.Type()), phi.Comment))
			t.store(gotype.Elem(phi.Type()), p, v)
			v = pointer(p)
		}
		t.frame.values[phi] = v
	}
	t.translate(b)
}

func (t *translator) moveTo(pos token.Pos) {
	if pos.IsValid() {
		t.At = t.source.origin(pos, t.frame.fn, t.frame.call)
	}
}

func (t *translator) translate(b *ssa.BasicBlock) {
	outer := t.doom
	if outer == nil {
		t.doom = t.doomOf(b)
	}
	for i, instr := range b.Instrs {
		// An implicit conversion has no position, and takes that of the next instruction with one.
		n := slices.IndexFunc(b.Instrs[i:min(i+16, len(b.Instrs))], func(in ssa.Instruction) bool { return in.Pos().IsValid() })
		if n >= 0 {
			t.moveTo(b.Instrs[i+n].Pos())
		}
		t.steps++
		if t.steps > maxSteps {
			t.abandon(&ir.Error{At: t.Func.At, What: fmt.Sprintf("the kernel has more than %d operations once its calls are inlined", maxSteps), Advice: "call large functions from one place, in a loop"})
		}
		if !t.attempt(instr, func() { t.execute(instr) }) || t.Block == t.nowhere {
			break
		}
	}
	t.doom = outer
}

func (t *translator) get(v ssa.Value) value {
	switch v := v.(type) {
	case *ssa.Const:
		return t.constant(v.Type(), v.Value)
	case *ssa.Function:
		return t.functionValue(t.source.closureOf(v))
	case *ssa.Global:
		if p, ok := t.libraryVariable(v); ok {
			return p
		}
		return t.global(v)
	}
	return t.frame.values[v]
}

func (t *translator) getAll(list []ssa.Value) []value {
	values := make([]value, len(list))
	for i, v := range list {
		values[i] = t.get(v)
	}
	return values
}

func (t *translator) execute(instr ssa.Instruction) {
	b := instr.Block()
	switch instr := instr.(type) {
	case *ssa.Phi:
	case ssa.Value:
		t.frame.values[instr] = t.compute(instr)
	case *ssa.Jump:
		t.jump(b, b.Succs[0])
	case *ssa.If:
		cond := t.get(instr.Cond).parts[0]
		if cond.IsConst() {
			t.jump(b, b.Succs[1-cond.Aux])
			return
		}
		yes, no := t.Branch(cond)
		for i, edge := range []*ir.Block{yes, no} {
			t.Block = edge
			t.jump(b, b.Succs[i])
		}
	case *ssa.Return:
		results := t.getAll(instr.Results)
		t.frame.exits = append(t.frame.exits, exit{t.Block, results})
	case *ssa.Store:
		t.assign(instr)
	case *ssa.Panic:
		t.panic(instr)
	case *ssa.Go:
		t.refuse("a kernel cannot start a goroutine", "launch more threads")
	case *ssa.Defer:
		t.requireSimple(instr)
	case *ssa.RunDefers:
		t.runDefers(instr)
	case *ssa.Send:
		t.refuseType(instr.Chan.Type())
	case *ssa.MapUpdate:
		t.refuseType(instr.Map.Type())
	default:
		t.refuse(fmt.Sprintf("a kernel cannot do %v", instr), "")
	}
}

func (t *translator) assign(s *ssa.Store) {
	p, v := t.get(s.Addr), t.get(s.Val)
	switch {
	case p.boxes != nil:
		*p.boxes[0] = *boxIn(v, s.Val.Type())
	case p.cell != nil:
		p.cell.function = v.function
		t.store(s.Val.Type(), t.deref(p), v)
	case t.shape(s.Val.Type()).large() && v.parts != nil && p.parts[0] == v.parts[0]: // see alloc
	case isBlankField(s.Addr): // Go discards what a literal assigns to a field named _
	default:
		t.store(s.Val.Type(), t.deref(p), v)
	}
}

// isBlankField reports whether address is that of a field named _, or of a part of one.
func isBlankField(address ssa.Value) bool {
	switch a := address.(type) {
	case *ssa.FieldAddr:
		return gotype.Elem(a.X.Type()).Underlying().(*types.Struct).Field(a.Field).Name() == "_" || isBlankField(a.X)
	case *ssa.IndexAddr:
		return isBlankField(a.X)
	}
	return false
}

func (t *translator) compute(instr ssa.Value) value {
	switch x := instr.(type) {
	case *ssa.Alloc:
		return t.alloc(x)
	case *ssa.BinOp:
		return t.binary(x)
	case *ssa.UnOp:
		return t.unary(x)
	case *ssa.Call:
		return t.call(x)
	case *ssa.ChangeType:
		return t.get(x.X)
	case *ssa.Convert:
		return t.convert(x)
	case *ssa.Extract:
		return t.get(x.Tuple).tuple[x.Index]
	case *ssa.Field:
		return t.field(t.get(x.X), x.X.Type(), x.Field)
	case *ssa.FieldAddr:
		return pointer(t.Plus(t.deref(t.get(x.X)), gotype.Offsets(gotype.Elem(x.X.Type()).Underlying().(*types.Struct))[x.Field]))
	case *ssa.Index:
		return t.index(x)
	case *ssa.IndexAddr:
		if isOperands(x.X) {
			return value{boxes: t.get(x.X).boxes[t.wide(x.Index).Aux:][:1]}
		}
		return pointer(t.indexAddr(x.X, x.Index))
	case *ssa.Slice:
		return t.slice(x)
	case *ssa.SliceToArrayPointer:
		s, n := t.get(x.X), t.Int(gotype.Elem(x.Type()).Underlying().(*types.Array).Len())
		t.bound(ir.LeU, n, types.Typ[types.Int], s.parts[1], "cannot convert to an array of length %d a slice of length %d")
		return value{parts: s.parts[:1], nonNil: !n.Is(0)}
	case *ssa.MakeClosure:
		return t.functionValue(&closure{x.Fn.(*ssa.Function), t.getAll(x.Bindings)})
	case *ssa.MakeInterface:
		if onlyShown(x) {
			return value{boxes: []*box{{value: t.get(x.X), t: x.X.Type()}}}
		}
		return t.makeInterface(t.get(x.X), x.X.Type())
	case *ssa.ChangeInterface:
		return t.get(x.X)
	case *ssa.TypeAssert:
		return t.typeAssert(x)
	case *ssa.MakeSlice:
		return t.makeSlice(gotype.Elem(x.Type()), t.wide(x.Len), t.wide(x.Cap))
	case *ssa.Range:
		return t.startRange(x)
	case *ssa.Next:
		return t.nextRune(t.get(x.Iter))
	case *ssa.Lookup:
		t.refuseType(x.X.Type())
	case *ssa.Select:
		t.refuseType(types.NewChan(types.SendRecv, x.Type()))
	}
	t.refuseType(instr.Type())
	return value{}
}
