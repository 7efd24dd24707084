package target

import "github.com/gustgpu/gust/internal/compiler/ir"

// iterations is how often a loop is taken to run.
const iterations = 8

// cost estimates the instructions that a thread executes on a device of 32 bits, if it does not fault.
func cost(f *ir.Func) (total float64) {
	weights := make([]float64, f.NumBlocks())
	for _, l := range f.Loops() {
		for _, b := range l.Blocks {
			weights[b.ID] = iterations * max(1, weights[b.ID])
		}
	}
	for _, b := range f.Blocks {
		if b.Faults() {
			continue
		}
		for _, v := range b.Values {
			total += max(1, weights[b.ID]) * instructions(f, v)
		}
	}
	return total
}

func instructions(f *ir.Func, v *ir.Value) (n float64) {
	wide := len(v.Args) > 0 && v.Args[0].Type == ir.I64
	switch {
	case v.Op == ir.Trunc, v.Op == ir.Zext, v.Op == ir.Extract, v.Op == ir.Insert, v.Op == ir.Bitcast, len(v.Args) == 0:
		return 0
	case v.Op == ir.Formula:
		_, steps, _ := f.FormulaOf(v)
		for _, step := range steps {
			n += instructions(f, step)
		}
		return n
	case v.Reads() || v.Writes():
		return 4
	case v.Op.Costly() && wide:
		return 30
	case v.Op.Costly():
		return 15
	case wide && (v.Op == ir.MulHigh || v.Op == ir.Mul && !v.Args[1].IsConst()):
		return 4
	case wide:
		return 2
	}
	return 1
}
