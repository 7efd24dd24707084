package nvptx

import (
	"maps"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// prepareFormulas gives each formula its own names, since it numbers its values anew.
func (w *writer) prepareFormulas() {
	for _, formula := range w.f.Formulas {
		w.formulaNames = append(w.formulaNames, make([]string, formula.NumValues()))
		maps.Copy(w.flushes, flushable(formula))
	}
}

// formula writes the steps of a formula in line, with new registers.
func (w *writer) formula(v *ir.Value) {
	input, steps, result := w.f.FormulaOf(v)
	outer, inner := w.names, w.formulaNames[v.Aux]
	inner[input.ID] = w.operand(v.Args[0])
	for _, step := range steps {
		inner[step.ID] = ""
	}
	w.names = inner
	w.values(steps)
	outer[v.ID] = w.inRegister(result)
	w.names = outer
}
