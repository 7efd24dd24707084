package opt

import (
	"fmt"
	"maps"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// targets is the memory that a pointer may point into. A nil key stands for nil.
type targets map[*ir.Symbol]bool

func (t targets) add(other targets) bool {
	before := len(t)
	maps.Copy(t, other)
	return len(t) > before
}

// pointsTo finds the memory that each pointer may point into, also through pointers that are
// stored in memory and loaded again.
func pointsTo(f *ir.Func) (of map[*ir.Value]targets) {
	of = map[*ir.Value]targets{f.Const(ir.Ptr, 0): {nil: true}}
	held := make(map[*ir.Symbol]targets)
	var flows []*ir.Value
	for v := range f.All {
		if v.Type == ir.Ptr {
			of[v] = targets{}
			if v.Sym != nil {
				of[v][v.Sym], held[v.Sym] = true, targets{}
			}
		}
		if v.Sym == nil && (v.Type == ir.Ptr || v.Mem == ir.Ptr) {
			flows = append(flows, v)
		}
	}
	held[nil] = targets{}
	for changed := true; changed; {
		changed = false
		for _, v := range flows {
			switch v.Op {
			case ir.Store:
				for memory := range of[v.Args[0]] {
					changed = held[memory].add(of[v.Args[1]]) || changed
				}
			case ir.Load:
				for memory := range maps.Clone(of[v.Args[0]]) {
					changed = of[v].add(held[memory]) || changed
				}
			default:
				for _, arg := range v.Args {
					changed = of[v].add(of[arg]) || changed
				}
			}
		}
	}
	return of
}

// inferAddressSpaces gives each pointer its Space, and finds the parameters that are written.
func inferAddressSpaces(f *ir.Func) error {
	of := pointsTo(f)
	for p, memories := range of {
		for memory := range memories {
			if memory == nil {
				p.Space |= ir.Global
			} else {
				p.Space |= memory.Space
			}
		}
		if p.Op == ir.Load { // pointers in memory are generic addresses
			p.Space |= ir.Global
		}
	}
	for v := range f.All {
		if v.Op == ir.Atomic && v.Args[0].Space&ir.Private != 0 {
			return &ir.Error{At: v.At, What: "an atomic operation cannot take a thread's own variable", Advice: "use an element of an argument, or kernel.Shared"}
		}
		if v.Op != ir.Store && (v.Op != ir.Atomic || v.Aux == ir.AtomicLoad) {
			continue
		}
		table := ""
		for memory := range of[v.Args[0]] {
			switch {
			case memory == nil:
			case memory.Space == ir.Global:
				f.Params[memory.Param].Written = true
			case memory.Space == ir.Table:
				table = max(table, memory.Name)
			}
		}
		if table != "" && v.Args[0].Space == ir.Table {
			return &ir.Error{At: v.At, What: fmt.Sprintf("a kernel cannot write to the package's variable %s", table), Advice: "copy it to a local variable, or pass a buffer"}
		}
	}
	return nil
}
