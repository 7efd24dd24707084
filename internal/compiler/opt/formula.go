package opt

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// minFormula is the fewest values that are worth a formula.
const minFormula = 16

// outlineFormulas makes one operation of each long function of one float in a loop, such as an activation.
// The later passes have nothing to do within such code, which unrolling can make most of a kernel.
func outlineFormulas(f *ir.Func) {
	inputs := valueLists.Take(f.NumValues()) // by ID: the result of onlyInput
	defer valueLists.Return(inputs)
	results := flagLists.Take(f.NumValues()) // by ID: whether a value with another input, or a branch, uses it
	defer flagLists.Return(results)
	for _, b := range f.Blocks {
		for v := range b.All {
			inputs[v.ID] = onlyInput(v, inputs)
			for _, arg := range v.Args {
				results[arg.ID] = results[arg.ID] || v.Op == ir.Phi || inputs[v.ID] != inputs[arg.ID]
			}
		}
		if b.Cond != nil {
			results[b.Cond.ID] = true
		}
	}
	looping := make([]bool, f.NumBlocks())
	for _, l := range f.Loops() {
		for _, b := range l.Blocks {
			looping[b.ID] = true
		}
	}
	for _, b := range f.Blocks {
		if looping[b.ID] && len(b.Values) >= minFormula {
			outlineIn(f, b, inputs, results)
		}
	}
	if len(f.Formulas) > 0 {
		dropDead(f)
	}
}

// onlyInput returns the float from which alone the block of v computes v, or nil. Later passes improve
// the arithmetic of I64s and the divisions of integers, so those count as having no such input.
func onlyInput(v *ir.Value, inputs []*ir.Value) (input *ir.Value) {
	if !v.Op.Pure() || v.Type == ir.I64 || divides(v) {
		return nil
	}
	for _, arg := range v.Args {
		if arg.IsConst() {
			continue
		}
		if inputs[arg.ID] != nil && arg.Block == v.Block {
			arg = inputs[arg.ID]
		}
		if !arg.Type.IsFloat() || input != nil && input != arg {
			return nil
		}
		input = arg
	}
	return input
}

// outlineIn outlines all the values of b that have one input, where they are many and their only result is a float.
func outlineIn(f *ir.Func, b *ir.Block, inputs []*ir.Value, results []bool) {
	groups := make(map[*ir.Value][]*ir.Value) // by input
	for _, v := range b.Values {
		input := inputs[v.ID]
		if input != nil {
			groups[input] = append(groups[input], v)
		}
	}
	for _, v := range b.Values {
		group := groups[inputs[v.ID]]
		last := len(group) - 1
		if len(group) < minFormula || v != group[last] || !v.Type.IsFloat() {
			continue
		}
		if !slices.ContainsFunc(group[:last], func(part *ir.Value) bool { return results[part.ID] }) {
			outline(f, inputs[v.ID], group)
		}
	}
}

// outline turns the last of some values into a formula of their input.
func outline(f *ir.Func, input *ir.Value, values []*ir.Value) {
	formula := &ir.Func{Elementwise: true}
	b := ir.Builder{Func: formula, Block: formula.NewBlock()}
	copies := ir.Copies{input: b.Emit(ir.Value{Op: ir.Input, Type: input.Type})}
	b.Splice([]*ir.Block{{Values: values}}, copies)
	result := values[len(values)-1]
	b.To(ir.Void, ir.Yield, copies[result])
	result.Op, result.Mem, result.Aux, result.Args = ir.Formula, ir.Void, int64(len(f.Formulas)), []*ir.Value{input}
	f.Formulas = append(f.Formulas, formula)
}
