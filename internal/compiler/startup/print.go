package startup

import (
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// onlyPrinted reports whether a value goes into an interface only for package fmt or log to print
// it. They change it only through its own methods.
func onlyPrinted(x *ssa.MakeInterface) bool {
	if Reaches(x.X.Type(), func(part types.Type) bool { return Dynamic(part) || hasMethods(part) }) {
		return false
	}
	return allUses(x, func(use ssa.Instruction) bool {
		store, ok := use.(*ssa.Store)
		if !ok {
			return false
		}
		element, ok := store.Addr.(*ssa.IndexAddr)
		if !ok {
			return false
		}
		operands, ok := element.X.(*ssa.Alloc)
		return ok && operands.Comment == "varargs" && allUses(operands, func(use ssa.Instruction) bool {
			list, ok := use.(*ssa.Slice)
			return !ok || allUses(list, prints)
		})
	})
}

func allUses(v ssa.Value, holds func(ssa.Instruction) bool) bool {
	return !slices.ContainsFunc(*v.Referrers(), func(use ssa.Instruction) bool { return !holds(use) })
}

func prints(instr ssa.Instruction) bool {
	call, ok := instr.(ssa.CallInstruction)
	if !ok || call.Common().StaticCallee() == nil {
		return false
	}
	callee := call.Common().StaticCallee()
	return pathOf(callee) == "log" || pathOf(callee) == "fmt" && !strings.Contains(strings.ToLower(callee.Name()), "scan")
}
