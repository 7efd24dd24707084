package front

import (
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/digraph"
)

func (t *translator) refuseDefer() {
	t.refuse("a kernel cannot defer a call in a loop or under a condition", "defer a function literal that decides for itself, or make the call before each return")
}

// requireSimple refuses a defer statement unless each return knows whether it has run, and it runs
// at most once.
func (t *translator) requireSimple(d *ssa.Defer) {
	if d.DeferStack != nil {
		t.refuseDefer()
	}
	if _, isBuiltin := d.Call.Value.(*ssa.Builtin); isBuiltin || d.Call.Signature().Results().Len() > 0 {
		t.refuse("a kernel cannot defer a built-in function, or one that has results", "defer a function literal that calls it")
	}
	for b := range digraph.Reach(d.Block().Succs, func(b *ssa.BasicBlock) []*ssa.BasicBlock { return b.Succs }) {
		if b == d.Block() || !d.Block().Dominates(b) {
			t.refuseDefer()
		}
	}
}

// runDefers makes the deferred calls of a return. Their operands still have the values that they
// had at the defer statements, which are in no loop.
func (t *translator) runDefers(at *ssa.RunDefers) {
	for b := at.Block(); b != nil; b = b.Idom() {
		for _, instr := range slices.Backward(b.Instrs) {
			if d, ok := instr.(*ssa.Defer); ok {
				t.moveTo(d.Pos())
				t.call(&ssa.Call{Call: d.Call})
			}
		}
	}
}
