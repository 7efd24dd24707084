// Package opt is the middle of the compiler. It keeps variables in registers, removes
// the checks that cannot fail, unrolls loops, does 64-bit arithmetic in 32 bits where
// that is exact, and finds where each pointer points. It knows of no target.
package opt

import "github.com/gustgpu/gust/internal/compiler/ir"

// maxRounds bounds the nesting of the loops that are unrolled in full.
const maxRounds = 6

// Optimize readies f for a back end, or returns an *[ir.Error]. Afterwards its blocks
// are in order, it has no critical edges, each pointer has its Space, and each parameter
// says whether the kernel writes to it.
func Optimize(f *ir.Func) error {
	mem2regFixpoint(f)
	if err := checkEscapes(f); err != nil {
		return err
	}
	prove(f)
	for round := 0; round < maxRounds && unrollFully(f); round++ {
		mem2regFixpoint(f)
		prove(f)
	}
	if ifConvert(f) {
		prove(f)
	}
	if unrollPartly(f) {
		mem2regFixpoint(f)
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
	return inferAddressSpaces(f)
}

// mem2regFixpoint repeats mem2reg until no variable is left to promote. One pass is not
// enough, since a variable may hold the address of another.
func mem2regFixpoint(f *ir.Func) {
	for clean(f); mem2reg(f); {
		clean(f)
	}
}
