package portable

import (
	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/core/program"
)

// ownParameters is how many parameters a kernel may need beside its words and its buffers.
const ownParameters = 8

// lowerArguments takes the arguments from the kernel's native parameters, and computes the
// coordinates that a device does not give.
func (d *Device) lowerArguments(f *ir.Func) {
	b := newBuilder(f)
	inMemory := program.Words(f.Params)+countBuffers(f)+ownParameters > d.Parameters
	b.replace(func(v *ir.Value) bool {
		return v.Op == ir.Arg || v.Op == ir.Length || v.Op == ir.Place && v.Aux >= ir.Lane
	}, func(v *ir.Value) *ir.Value {
		switch {
		case v.Op == ir.Place && v.Aux == ir.Lane:
			rank, _ := b.Rank()
			return b.With(ir.And, rank, WarpSize-1)
		case v.Op == ir.Place:
			return b.To(ir.I32, ir.Trunc, b.parameter(Parameter{Role: DynamicBytes}))
		}
		index := int(v.Aux / 8)
		var word *ir.Value
		if inMemory {
			word = b.Load(ir.I64, b.Plus(b.parameter(Parameter{Role: Arguments}), v.Aux&^7))
		} else {
			word = b.parameter(Parameter{Word, index})
		}
		switch v.Mem {
		case ir.Ptr:
			return b.Do(ir.Offset, b.parameter(Parameter{Buffer, index}), word)
		case ir.Bool:
			return b.Not(b.is(b.Extract(word, ir.U8, v.Aux%8), 0))
		}
		return b.Extract(word, v.Mem, v.Aux%8)
	})
}

func countBuffers(f *ir.Func) (n int) {
	for _, p := range f.Params {
		if p.Kind != program.Value {
			n++
		}
	}
	return n
}
