package ir

// FormulaOf returns the values of the function that a [Formula] applies: its input, the steps from there, and its result.
func (f *Func) FormulaOf(v *Value) (input *Value, steps []*Value, result *Value) {
	values := f.Formulas[v.Aux].Blocks[0].Values
	last := len(values) - 1
	return values[0], values[1:last], values[last].Args[0]
}

// Size counts the phis and the values of some blocks. A formula counts as its steps.
func (f *Func) Size(blocks ...*Block) (n int) {
	for _, b := range blocks {
		n += len(b.Phis) + len(b.Values)
		if len(f.Formulas) == 0 {
			continue
		}
		for _, v := range b.Values {
			if v.Op == Formula {
				_, steps, _ := f.FormulaOf(v)
				n += len(steps) - 1
			}
		}
	}
	return n
}

// inline adds the steps of a formula whose argument has become a constant, so that they can be folded.
func (b *Builder) inline(v *Value) *Value {
	input, _, _ := b.FormulaOf(v)
	return b.Splice(b.Formulas[v.Aux].Blocks, Copies{input: v.Args[0]})
}
