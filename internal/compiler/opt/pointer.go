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

// trace finds the targets of every pointer, and of the pointers that each piece of
// memory holds.
func trace(f *ir.Func) (of map[*ir.Value]targets) {
	of = map[*ir.Value]targets{f.Const(ir.Ptr, 0): {nil: true}}
	held := make(map[*ir.Symbol]targets)
	var flows []*ir.Value
	for v := range f.All {
		if v.Type == ir.Ptr {
			if of[v] = (targets{}); v.Sym != nil {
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

// checkEscapes fails if a variable of a loop's body may outlive its round. It has one
// place in memory, where Go would give it a new one on the heap each time.
func checkEscapes(f *ir.Func) error {
	of, locals := trace(f), make(map[*ir.Symbol]*ir.Value)
	for v := range f.All {
		if v.Op == ir.Local {
			locals[v.Sym] = v
		}
	}
	for _, cycle := range cycles(f) {
		// kept has the pointers that reach the next round.
		kept := targets{}
		for _, phi := range cycle.head.Phis {
			kept.add(of[phi])
		}
		for b := range cycle.has {
			for _, v := range b.Values {
				if v.Op == ir.Store && v.Mem == ir.Ptr {
					for memory := range of[v.Args[0]] {
						if local := locals[memory]; local != nil && !cycle.has[local.Block] {
							kept.add(of[v.Args[1]])
						}
					}
				}
			}
		}
		var first *ir.Value
		for memory := range kept {
			if local := locals[memory]; local != nil && cycle.has[local.Block] && (first == nil || local.ID < first.ID) {
				first = local
			}
		}
		if first != nil {
			return &ir.Error{
				At: first.At, What: "a kernel cannot allocate on the heap, as this variable needs: its address outlives a round of the loop",
				Advice: "declare an array before the loop, and use its elements",
			}
		}
	}
	return nil
}

// cycle is a loop, though a goto may enter it elsewhere than at its head.
type cycle struct {
	head *ir.Block
	has  map[*ir.Block]bool
}

func cycles(f *ir.Func) (found []cycle) {
	for _, head := range f.Blocks {
		c, work := cycle{head, map[*ir.Block]bool{}}, []*ir.Block{head}
		for i := 0; i < len(work); i++ {
			for _, pred := range work[i].Preds {
				if !c.has[pred] && !pred.Precedes(head) {
					c.has[pred], work = true, append(work, pred)
				}
			}
		}
		if len(c.has) > 0 {
			found = append(found, c)
		}
	}
	return found
}

// locate gives each pointer its Space, and finds the parameters that are written.
func locate(f *ir.Func) error {
	of := trace(f)
	for p, memories := range of {
		for memory := range memories {
			if memory == nil {
				p.Space |= ir.Global
			} else {
				p.Space |= memory.Space
			}
		}
		if p.Op == ir.Load { // memory holds pointers in the one form that suits them all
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
