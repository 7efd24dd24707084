package opt

import "github.com/gustgpu/gust/internal/compiler/ir"

// Choices are a target's answers to the operations of the same names.
type Choices struct{ InTurns, CanWait bool }

// Decide puts a target's choices in place of the questions, and drops the code for the other answers.
func Decide(f *ir.Func, c Choices) {
	asked := false
	for v := range f.All {
		if v.Op != ir.InTurns && v.Op != ir.CanWait && (v.Op != ir.Faulted || c.CanWait) {
			continue
		}
		var truth int64
		if v.Op == ir.InTurns && c.InTurns || v.Op == ir.CanWait && c.CanWait {
			truth = 1
		}
		v.Become(f.Const(ir.Bool, truth))
		asked = true
	}
	if asked {
		Run(f, Clean)
	}
}
