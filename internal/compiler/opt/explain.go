package opt

import (
	"fmt"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// Resident is a thread's variable that the passes have left in memory.
type Resident struct {
	Symbol *ir.Symbol
	At     *ir.Origin // of the code that is to blame
	Why    string
}

// InMemory returns the variables of a lowered function that are not in registers.
func InMemory(f *ir.Func) (residents []Resident) {
	c := newCounting(f, f.Loops())
	for _, s := range f.Symbols() {
		if s.Space != ir.Private {
			continue
		}
		r := Resident{Symbol: s, Why: "its address is kept in memory, or it is read as a type that does not fit its parts"}
		for v := range f.All {
			if v.Sym == s && r.At == nil {
				r.At = v.At
			}
			if !v.Reads() && !v.Writes() || !c.of.mayHit(v.Args[0], s) {
				continue
			}
			base, _ := v.Args[0].Base()
			switch {
			case base.Op == ir.Local:
				continue
			case c.of.only(base) != s:
				r.Why = "a pointer here may lead to it or elsewhere"
			case c.varying[base.ID]:
				r.Why = "an index here is known only at run time"
			default:
				r.Why = fmt.Sprintf("unrolling the loops that index it would take more than %d iterations, or too much code", MaxRegisterElements)
			}
			r.At = v.At
			if c.varying[base.ID] {
				break
			}
		}
		residents = append(residents, r)
	}
	return residents
}
