// Package opt is the middle of the compiler. It keeps variables in registers, removes
// the checks that cannot fail, unrolls loops, does 64-bit arithmetic in 32 bits where
// that is exact, and finds where each pointer points. It knows of no target.
package opt

import "github.com/gustgpu/gust/internal/compiler/ir"

// mostRounds bounds the nesting of the loops that are unrolled in full.
const mostRounds = 6

// Optimize readies f for a back end, or returns an *[ir.Error]. Afterwards its blocks
// are in order, its edges are split, each pointer has its Space, and each parameter
// says whether it is written.
func Optimize(f *ir.Func) error {
	settle(f)
	if err := checkEscapes(f); err != nil {
		return err
	}
	prove(f)
	for round := 0; round < mostRounds && unrollFully(f); round++ {
		settle(f)
		prove(f)
	}
	if flatten(f) {
		prove(f)
	}
	if unrollPartly(f) {
		settle(f)
	}
	reuseProducts(f)
	gatherChecks(f)
	splitOffsets(f)
	narrow(f)
	absorbOffsets(f)
	for _, b := range f.Blocks {
		hoistChecks(b)
	}
	f.SplitEdges()
	return locate(f)
}

// settle promotes variables until none is left that could be. One may hold the address
// of another.
func settle(f *ir.Func) {
	for clean(f); promote(f); {
		clean(f)
	}
}
