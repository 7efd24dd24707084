// Package opt is the passes of the compiler. They keep variables in registers, remove the checks
// that cannot fail, unroll loops, do 64-bit arithmetic in 32 bits where that is exact, and find
// where each pointer points. They know of a target only what [ir.Func.Limits] says.
package opt

import (
	"fmt"
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// Pass is one step of the compiler. It keeps the meaning of a function, and leaves its blocks in order.
type Pass struct {
	Name string
	Run  func(*ir.Func)
}

// The passes. docs/contributing/compiler.md says what each is for.
var (
	Clean           = newPass("clean", clean)
	Mem2Reg         = newPass("mem2reg", mem2regFixpoint)
	Prove           = newPass("prove", prove)
	PlainAtomics    = newPass("plain-atomics", plainAtomics)
	GuardTables     = newPass("guard-tables", guardTables)
	ZeroShared      = newPass("zero-shared", zeroShared)
	OutlineFormulas = newPass("outline-formulas", outlineFormulas)
	Unroll          = newPass("unroll", unroll)
	IfConvert       = newPass("if-convert", ifConvertAndProve)
	UnrollPartly    = newPass("unroll-partly", unrollPartly)
	MergeBranches   = newPass("merge-branches", mergeBranches)
	ReuseProducts   = newPass("reuse-products", reuseProducts)
	GatherChecks    = newPass("gather-checks", gatherChecks)
	SplitOffsets    = newPass("split-offsets", splitOffsets)
	StepPointers    = newPass("step-pointers", stepPointers)
	Narrow          = newPass("narrow", narrow)
	AvoidDivisions  = newPass("avoid-divisions", avoidDivisions)
	AbsorbOffsets   = newPass("absorb-offsets", absorbOffsets)
	Vectorize       = newPass("vectorize", vectorize)
	HoistChecks     = newPass("hoist-checks", hoistChecks)
	AddressSpaces   = newPass("address-spaces", inferAddressSpaces)
)

// passes has them all by name.
var passes = map[string]Pass{}

func newPass(name string, run func(*ir.Func)) Pass {
	passes[name] = Pass{name, run}
	return passes[name]
}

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
	source := f.Clone()
	Run(f, Mem2Reg, PlainAtomics, Prove, Mem2Reg)
	for _, check := range []func(*ir.Func) error{checkRefusals, checkEscapes, checkAccesses, checkRoom} {
		if err := check(f); err != nil {
			return err
		}
	}
	Run(f, GuardTables)
	noteWrites(f, f)
	if slices.ContainsFunc(f.Blocks, (*ir.Block).Faults) {
		// The code behind a check that always fails is gone, but the kernel was still to write that
		// memory, which must fail with it.
		for _, b := range source.Blocks {
			b.Values = slices.DeleteFunc(b.Values, func(v *ir.Value) bool { return v.Op == ir.Check && f.Refusals[v.Site] == nil })
		}
		Run(source, Mem2Reg)
		noteWrites(f, source)
	}
	return nil
}

// noteWrites marks the parameters of f that some form of it writes.
func noteWrites(f, form *ir.Func) {
	for i, access := range Accesses(form) {
		f.Params[i].Written = f.Params[i].Written || access.Writes
	}
}
