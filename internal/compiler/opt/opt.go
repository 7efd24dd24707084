// Package opt is the passes of the compiler. They keep variables in registers, remove the checks
// that cannot fail, unroll loops, do 64-bit arithmetic in 32 bits where that is exact, and find
// where each pointer points. They know of a target only what [ir.Func.Limits] says.
package opt

import (
	"fmt"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// Pass is one step of the compiler. It keeps the meaning of a function, and leaves its blocks in order.
type Pass struct {
	Name string
	Run  func(*ir.Func)
}

// The passes. docs/compiler.md says what each is for.
var (
	Clean         = Pass{"clean", clean}
	Mem2Reg       = Pass{"mem2reg", mem2regFixpoint}
	Prove         = Pass{"prove", prove}
	PlainAtomics  = Pass{"plain-atomics", plainAtomics}
	ZeroShared    = Pass{"zero-shared", zeroShared}
	Unroll        = Pass{"unroll", unroll}
	IfConvert     = Pass{"if-convert", ifConvertAndProve}
	UnrollPartly  = Pass{"unroll-partly", unrollPartly}
	MergeBranches = Pass{"merge-branches", mergeBranches}
	ReuseProducts = Pass{"reuse-products", reuseProducts}
	GatherChecks  = Pass{"gather-checks", gatherChecks}
	SplitOffsets  = Pass{"split-offsets", splitOffsets}
	StepPointers  = Pass{"step-pointers", stepPointers}
	Narrow        = Pass{"narrow", narrow}
	AbsorbOffsets = Pass{"absorb-offsets", absorbOffsets}
	Vectorize     = Pass{"vectorize", vectorize}
	HoistChecks   = Pass{"hoist-checks", hoistChecks}
	AddressSpaces = Pass{"address-spaces", inferAddressSpaces}
)

// Verifying makes [Run] verify a function after each pass. Tests set it before they start.
var Verifying bool

// Run applies passes in order.
func Run(f *ir.Func, passes ...Pass) {
	for _, pass := range passes {
		pass.Run(f)
		if !Verifying {
			continue
		}
		if err := ir.Verify(f); err != nil {
			panic(fmt.Sprintf("after the pass %s, %v:\n%v", pass.Name, err, f))
		}
	}
}

// Common runs the passes that come before a kernel is stored, and notes the parameters that it
// writes. Whatever a user can be told is wrong with a kernel, it tells as an *[ir.Error], so no
// such error depends on a target.
func Common(f *ir.Func) error {
	Run(f, Mem2Reg, PlainAtomics, Prove, Mem2Reg)
	for _, check := range []func(*ir.Func) error{checkRefusals, checkEscapes, checkAccesses, checkRoom} {
		if err := check(f); err != nil {
			return err
		}
	}
	for i, access := range Accesses(f) {
		f.Params[i].Written = access.Writes
	}
	return nil
}
