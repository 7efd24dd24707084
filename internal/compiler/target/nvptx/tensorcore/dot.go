package tensorcore

import "github.com/gustgpu/gust/internal/compiler/ir"

// stepBytes is how much of a row of A one instruction multiplies, whatever the type.
const stepBytes = 32

// source returns the tile that v is, or is the transpose of.
func source(v *ir.Value) (tile *ir.Value, transposed bool) {
	for v.Op == ir.TileTranspose {
		v, transposed = v.Args[0], !transposed
	}
	return v, transposed
}

// factor is A or B of a product. Both are indexed here by their outer dimension, which is M or N, and by K.
type factor struct {
	buffer
	alongK    bool     // neighbours in the buffer differ in K
	registers fragment // of an A that is in no buffer
}

// at returns the row and the column in the buffer.
func (f factor) at(outer, k int64) point {
	if f.alongK {
		return point{outer, k}
	}
	return point{k, outer}
}

func (f factor) origin(outer, k *ir.Value) origin {
	if f.alongK {
		return origin{outer, k}
	}
	return origin{k, outer}
}

// spills reports whether a factor of a product must be moved from registers to shared memory. The sums of one
// product are laid out as the next takes its A, if the elements have 16 bits and each warp has whole rows.
func (p *plan) spills(dot *ir.Value, i int) bool {
	tile, transposed := source(dot.Args[i])
	return p.held[tile] && (i == 1 || transposed || bytesOf(tile.Shape()) != 2 || p.warps.across > 1)
}

// factors returns A and B, ready to be read.
func (l *lowering) factors(dot *ir.Value) (factors [2]factor) {
	free := l.scratch
	for i := range factors {
		tile, transposed := source(dot.Args[i])
		f := factor{buffer: l.buffers[tile], alongK: transposed == (i == 1)}
		switch {
		case l.spills(dot, i):
			if free == l.scratch {
				l.barrier()
			}
			f.buffer, free = buffer{tile.Shape(), free}, free.plus(bufferBytes(tile.Shape()))
			l.spill(l.fragments[tile], f.buffer)
		case l.held[tile]:
			f.Shape, f.registers = tile.Shape(), l.fragments[tile]
		}
		factors[i] = f
	}
	if free != l.scratch {
		if l.bulk {
			l.ptx("fence.proxy.async") // wgmma does not otherwise see ordinary stores
		}
		l.barrier()
	}
	return factors
}

func (l *lowering) dot(v *ir.Value) fragment {
	factors := l.factors(v)
	if l.suitsGroups(v) {
		return l.dotInGroups(v, factors)
	}
	return l.dotInWarps(v, factors[0], factors[1])
}

// packedA returns the four registers of A for one band of rows and one step of K.
func (l *lowering) packedA(a factor, band, step int64) (words []*ir.Value) {
	for i := range int64(4) {
		words = append(words, l.pack(a.Shape, a.registers[2*band+i%2][4*step+i/2*2:][:2])...)
	}
	return words
}

// reader returns a function that loads 16 rows of A, or 16 columns of B, for one step of K. They
// start at a distance from the warp's first. Each register holds 8 of them in one half of the step. For A the first two registers
// have the same half, and for B the same 8.
func (l *lowering) reader(f factor, first *ir.Value, isA bool) func(outer, k int64) []*ir.Value {
	size := bytesOf(f.Shape)
	outerBit, kBit := int64(2), int64(1) // of a register's number
	if isA {
		outerBit, kBit = kBit, outerBit
	}
	if f.alongK || size == 2 {
		// Each 8 lanes give the rows in memory of one register's matrix.
		outer := l.Do(ir.Add, first, l.With(ir.Mul, l.field(l.lane, 8*outerBit, 2), 8))
		k := l.With(ir.Mul, l.field(l.lane, 8*kBit, 2), chunk/size)
		o, trans := f.origin(outer, k), ""
		o.row = l.Do(ir.Add, o.row, l.With(ir.RemU, l.lane, 8))
		if !f.alongK {
			trans = ".trans"
		}
		at := l.addresses(f.buffer, o)
		return func(outer, k int64) []*ir.Value {
			words := l.results(ir.I32, 4)
			l.ptx("ldmatrix.sync.aligned.m8n8.x4%s.shared.b16 %v, %v", trans, words, at(f.at(outer, k)))
			return words
		}
	}
	// ldmatrix transposes only elements of 16 bits.
	perWord := 4 / size
	at := l.addresses(f.buffer, f.origin(l.Do(ir.Add, first, l.With(ir.DivU, l.lane, quad)), l.With(ir.Mul, l.With(ir.RemU, l.lane, quad), perWord)))
	return func(outer, k int64) (words []*ir.Value) {
		for i := range int64(4) {
			var elements []*ir.Value
			for e := range perWord {
				elements = append(elements, l.readShared(f.Elem.Mem(), at(f.at(outer+i/outerBit%2*8, k+i/kBit%2*chunk/size+e))))
			}
			words = append(words, l.pack(f.Shape, elements)...)
		}
		return words
	}
}

// factorTypes has PTX's name for each type that the tensor cores multiply.
var factorTypes = map[ir.Element]string{
	ir.ElemHalf: "f16", ir.ElemBFloat16: "bf16", ir.ElemF32: "tf32", ir.ElemI8: "s8", ir.ElemU8: "u8", ir.ElemE4M3: "e4m3", ir.ElemE5M2: "e5m2",
}

func isFloat8(e ir.Element) bool { return e == ir.ElemE4M3 || e == ir.ElemE5M2 }

// operand is four registers for each instruction that a step of K takes.
type operand [][]*ir.Value

// converted returns the registers of a reader as the instructions take them.
// Floats of 8 bits become halves, which is exact, and which reorders K in the same way in both factors.
// Their own instructions would keep fewer bits of the sums.
func (l *lowering) converted(e ir.Element, words []*ir.Value) operand {
	switch {
	case e == ir.ElemF32:
		rounded := l.results(ir.I32, len(words))
		for i, word := range words {
			l.ptx("cvt.rna.tf32.f32 %v, %v", rounded[i], word)
		}
		return operand{rounded}
	case isFloat8(e):
		steps := operand{l.results(ir.I32, 4), l.results(ir.I32, 4)}
		for i, word := range words {
			l.ptx("{ .reg .b16 low, high; mov.b32 {low, high}, %v; cvt.rn.f16x2.%[2]sx2 %[3]v, low; cvt.rn.f16x2.%[2]sx2 %[4]v, high; }",
				word, factorTypes[e], steps[0][i], steps[1][i])
		}
		return steps
	}
	return operand{words}
}

// dotInWarps multiplies with mma.sync.
func (l *lowering) dotInWarps(v *ir.Value, a, b factor) fragment {
	s, first := v.Shape(), l.warpOrigin(v.Shape())
	sum := l.warps.fragmentOf(s, l.fragments[v.Args[2]].broadcast)
	rows, cols := l.warps.held(s)
	step := stepBytes / bytesOf(b.Shape)
	readA := func(row, k int64) []*ir.Value { return l.packedA(a, row/l.warps.row(2), k/step) }
	if a.registers == nil {
		readA = l.reader(a, first.row, true)
	}
	readB := l.reader(b, first.col, false)

	// A turn multiplies all the warp's rows by 16 of its columns, for one step of K. The reads run some turns ahead.
	const mostAhead = 4
	perStep := cols / 4
	turns := v.Args[0].Shape().Cols / step * perStep
	var lefts [][]operand // by step and band of rows
	var rights []operand  // by turn
	for turn := range turns {
		for next := int64(len(rights)); next < turns && next <= turn+min(perStep, mostAhead); next++ {
			k := next / perStep * step
			if next%perStep == 0 {
				var bands []operand
				for i := int64(0); i < rows; i += 2 {
					bands = append(bands, l.converted(a.Elem, readA(l.warps.row(i), k)))
				}
				lefts = append(lefts, bands)
			}
			rights = append(rights, l.converted(b.Elem, readB(l.warps.col(next%perStep*4), k)))
		}
		for part, right := range rights[turn] {
			for band, left := range lefts[turn/perStep] {
				upper, lower := sum[2*band][turn%perStep*4:], sum[2*band+1][turn%perStep*4:]
				l.mma(a.Elem, b.Elem, upper, lower, left[part], right[:2])
				l.mma(a.Elem, b.Elem, upper[2:], lower[2:], left[part], right[2:])
			}
		}
		// A pipeline's copies start during the first half. All at once, they would hold up the reads behind them.
		l.prefetch(max(1, turns/2-turn))
	}
	return sum
}

// mma adds a product to the first two sums of two rows.
func (l *lowering) mma(left, right ir.Element, upper, lower, a, b []*ir.Value) {
	if isFloat8(left) {
		left, right = ir.ElemHalf, ir.ElemHalf
	}
	sumType, sums := "s32", l.results(upper[0].Type, 4)
	if upper[0].Type == ir.F32 {
		sumType = "f32"
	}
	l.ptx("mma.sync.aligned.m16n8k%d.row.col.%s.%s.%s.%s %v, %v, %v, %v", stepBytes/left.Mem().Size(), sumType, factorTypes[left], factorTypes[right], sumType,
		sums, a, b, []*ir.Value{upper[0], upper[1], lower[0], lower[1]})
	copy(upper, sums[:2])
	copy(lower, sums[2:])
}
