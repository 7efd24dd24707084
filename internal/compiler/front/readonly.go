package front

import (
	"go/token"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// onlyCopies returns the parameter that a variable is a copy of, if nothing else ever writes the
// variable. go/ssa gives such a variable to each parameter that is indexed.
func onlyCopies(a *ssa.Alloc) *ssa.Parameter {
	uses := *a.Referrers()
	if len(uses) == 0 {
		return nil
	}
	first, isStore := uses[0].(*ssa.Store)
	if !isStore || first.Addr != a || first.Block() != a.Block() {
		return nil
	}
	param, isParam := first.Val.(*ssa.Parameter)
	if !isParam || !(readers{}).only(a, uses[1:]) {
		return nil
	}
	return param
}

// readers finds the pointers and slices through which memory is only read. It holds those that
// are being examined, or have been.
type readers map[ssa.Value]bool

// only reports whether some uses of p do no more than read through it.
func (r readers) only(p ssa.Value, uses []ssa.Instruction) bool {
	return !slices.ContainsFunc(uses, func(use ssa.Instruction) bool { return !r.reads(p, use) })
}

func (r readers) all(p ssa.Value) bool {
	if r[p] {
		return true
	}
	r[p] = true
	return r.only(p, *p.Referrers())
}

func (r readers) reads(p ssa.Value, use ssa.Instruction) bool {
	switch use := use.(type) {
	case *ssa.UnOp:
		return use.Op == token.MUL
	case *ssa.IndexAddr, *ssa.FieldAddr, *ssa.Slice, *ssa.SliceToArrayPointer, *ssa.ChangeType, *ssa.Phi:
		return r.all(use.(ssa.Value))
	case *ssa.Call:
		if builtin, ok := use.Call.Value.(*ssa.Builtin); ok {
			return builtin.Name() == "len" || builtin.Name() == "cap" || builtin.Name() == "copy" && use.Call.Args[0] != p
		}
		callee := use.Call.StaticCallee()
		if callee == nil {
			return false
		}
		if callee.Object() != nil && callee.Object().Pkg() != nil {
			callee.Prog.Package(callee.Object().Pkg()).Build()
		}
		for i, arg := range use.Call.Args {
			if arg == p && (callee.Blocks == nil || !r.all(callee.Params[i])) {
				return false
			}
		}
		return true
	}
	return false
}
