package tensorcore

import (
	"math/bits"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

const mostGroupCols = 256 // of one wgmma

// suitsGroups reports whether wgmma can compute a product.
func (p *plan) suitsGroups(dot *ir.Value) bool {
	b, alongK := source(dot.Args[1])
	startsAtPanel := alongK || dot.Shape().Cols/p.warps.across >= panelCols(b.Shape())
	return p.bulk && p.warps.down >= groupSize && bytesOf(b.Shape()) == 2 && startsAtPanel
}

// descriptors returns a function that describes to wgmma a part of a factor, which starts at a
// distance from the warp group's first row of A or column of B.
func (l *lowering) descriptors(f factor, first *ir.Value) func(outer, k int64) *ir.Value {
	// A descriptor counts in chunks. It has the start, the distance between panels, the distance
	// between groups of 8 rows, and the width of the swizzle.
	width := panelBytes(f.Shape)
	swizzle := int64(bits.Len64(uint64(widestPanel / width)))
	high := l.Int(8*width/chunk<<32 | swizzle<<62)
	start := l.Do(ir.Add, f.start.base, l.offset(f.Shape, f.origin(first, l.word(0))))
	low := l.With(ir.DivU, start, chunk)
	return func(outer, k int64) *ir.Value {
		offset := f.start.offset + l.constantOffset(f.Shape, f.at(outer, k))
		return l.Insert(high, l.With(ir.Add, low, f.Rows*width/chunk<<16+offset/chunk), ir.I32, 0)
	}
}

// dotInGroups multiplies with wgmma. It waits for the product at once: another warp group has the
// tensor cores meanwhile.
func (l *lowering) dotInGroups(v *ir.Value, factors [2]factor) fragment {
	before := l.fragments[v.Args[2]]
	sum := l.warps.fragmentOf(v.Shape(), func(_, _ int64) *ir.Value { return l.result(ir.F32) })
	fromZero := v.Args[2].Op == ir.TileFill && v.Args[2].Args[0].Is(0)
	var code assembly
	names := make([][]string, len(sum))
	for i, row := range sum {
		for j, element := range row {
			names[i] = append(names[i], code.name(element))
			if !fromZero {
				code.add("mov.b32 %v, %v", element, before[i][j])
			}
		}
	}
	code.add("wgmma.fence.sync.aligned")
	l.multiplyInGroups(&code, v, factors, names, !fromZero)
	code.add("wgmma.commit_group.sync.aligned")
	code.add("wgmma.wait_group.sync.aligned 0")
	l.assemble(&code)
	return sum
}

// multiplyInGroups adds the wgmmas of a product to some code. They put it into the registers that sum names, or add it to them.
func (l *lowering) multiplyInGroups(code *assembly, v *ir.Value, factors [2]factor, sum [][]string, adds bool) {
	first, a, b := l.warpOrigin(v.Shape()), factors[0], factors[1]
	var describeA func(outer, k int64) *ir.Value
	if a.registers == nil {
		describeA = l.descriptors(a, l.With(ir.And, first.row, -groupSize*mmaRows))
	}
	describeB := l.descriptors(b, first.col)
	flags := map[bool]int{true: 1}
	rows, cols := int64(len(sum)), len(sum[0])
	const step = stepBytes / 2
	for k := int64(0); k < v.Args[0].Shape().Cols; k += step {
		for i := int64(0); i < rows; i += 2 {
			var sums []string
			for j := 0; j < cols; j += 2 {
				sums = append(sums, sum[i][j], sum[i][j+1], sum[i+1][j], sum[i+1][j+1])
			}
			const start = "wgmma.mma_async.sync.aligned.m64n%dk16.f32.%s.%s %s, %v, %v, %d, 1, 1, "
			n, kind, keeps := cols*quad, factorTypes[b.Elem], flags[k > 0 || adds]
			if a.registers == nil {
				code.add(start+"%d, %d", n, kind, kind, list(sums), describeA(l.warps.row(i), k), describeB(0, k), keeps, flags[!a.alongK], flags[!b.alongK])
			} else {
				code.add(start+"%d", n, kind, kind, list(sums), l.packedA(a, i/2, k/step), describeB(0, k), keeps, flags[!b.alongK])
			}
		}
	}
}
