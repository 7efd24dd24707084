package tensorcore

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// matrix is the scalar arguments of a load or a store: a matrix, and the place of the tile in it.
type matrix struct{ start, rows, cols, stride, row, col *ir.Value }

func matrixOf(access *ir.Value) matrix {
	a := access.Args
	return matrix{a[ir.MatrixData], a[ir.MatrixRows], a[ir.MatrixCols], a[ir.MatrixStride], a[ir.MatrixRow], a[ir.MatrixCol]}
}

// parameterOf returns the argument that a pointer is derived from, or nil unless there is just one.
func parameterOf(pointer *ir.Value) (parameter *ir.Value) {
	found := []*ir.Value{pointer}
	for i := 0; i < len(found); i++ {
		v := found[i]
		switch {
		case v.Op == ir.Arg && (parameter == nil || parameter.Aux == v.Aux):
			parameter = v
		case v.Op != ir.Offset && v.Op != ir.Select && v.Op != ir.Phi:
			return nil
		}
		for _, arg := range v.Args {
			if arg.Type == ir.Ptr && !slices.Contains(found, arg) {
				found = append(found, arg)
			}
		}
	}
	return parameter
}

// apart reports whether two accesses are to tiles of one matrix that have no element in common.
// The first must not be in a loop, where its operands would change.
func apart(a, b *ir.Value) bool {
	// distance returns 0 unless it is a constant.
	distance := func(from, to *ir.Value) int64 {
		x, i := splitConstant(from)
		y, j := splitConstant(to)
		return ir.Pick(x == y, j-i, 0)
	}
	m, n := matrixOf(a), matrixOf(b)
	down, along := distance(m.row, n.row), distance(m.col, n.col)
	return slices.Equal(a.Args[:ir.MatrixRow], b.Args[:ir.MatrixRow]) &&
		(down >= a.Shape().Rows || down <= -b.Shape().Rows || along >= a.Shape().Cols || along <= -b.Shape().Cols)
}

// splitConstant returns the terms of which v is the sum. The first is nil if v is a constant.
func splitConstant(v *ir.Value) (*ir.Value, int64) {
	switch {
	case v.IsConst():
		return nil, v.Aux
	case v.Op == ir.Add && v.Args[1].IsConst():
		return v.Args[0], v.Args[1].Aux
	}
	return v, 0
}

// window is a tile's place in a matrix, as one thread sees it from its origin.
type window struct {
	*lowering
	elementBytes    int64
	first, rowBytes *ir.Value // the address of the origin, and the stride
	rows, cols      span
}

// span is the rows or columns of a tile that lie in the matrix, in I32s. The origin is skip after the first of them.
type span struct{ skip, count *ir.Value }

func (l *lowering) window(m matrix, s ir.Shape, o origin) window {
	inside := func(first, length, size, own *ir.Value) span {
		first = l.Do(ir.MinS, l.With(ir.MaxS, first, -size.Aux), length)
		from := l.Do(ir.Sub, l.word(0), l.To(ir.I32, ir.Trunc, l.With(ir.MinS, first, 0)))
		to := l.To(ir.I32, ir.Trunc, l.Do(ir.MinS, l.Do(ir.Sub, length, first), size))
		return span{l.Do(ir.Sub, own, from), l.Do(ir.Sub, to, from)}
	}
	w := window{lowering: l, elementBytes: bytesOf(s), rowBytes: l.With(ir.Mul, m.stride, bytesOf(s))}
	w.rows = inside(m.row, m.rows, l.Int(s.Rows), o.row)
	w.cols = inside(m.col, m.cols, l.Int(s.Cols), o.col)
	down := l.Do(ir.Mul, l.Do(ir.Add, m.row, l.To(ir.I64, ir.Zext, o.row)), w.rowBytes)
	along := l.With(ir.Mul, l.Do(ir.Add, m.col, l.To(ir.I64, ir.Zext, o.col)), w.elementBytes)
	w.first = l.Do(ir.Offset, m.start, l.Do(ir.Add, down, along))
	return w
}

// at returns the address of the element at a distance from the origin, and whether it is in the matrix.
func (w window) at(p point) (address, *ir.Value) {
	has := func(s span, distance int64) *ir.Value {
		return w.Test(ir.LtU, w.With(ir.Add, s.skip, distance), s.count)
	}
	row := w.Do(ir.Offset, w.first, w.With(ir.Mul, w.rowBytes, p.row))
	return address{row, p.col * w.elementBytes}, w.Do(ir.And, has(w.rows, p.row), has(w.cols, p.col))
}

// read loads an element, or 0 if it is outside the matrix.
func (w window) read(mem ir.Type, p point) *ir.Value {
	from, inside := w.at(p)
	element := w.result(mem.Loaded())
	var code assembly
	code.add("mov.b32 %v, 0", element)
	code.add("@%v ld.global.%s %v, %v", inside, memoryTypes[mem], element, from)
	w.assemble(&code)
	return element
}

// readPair loads two neighbours that are in the matrix, and are aligned as a pair.
func (w window) readPair(mem ir.Type, p point) []*ir.Value {
	from, _ := w.at(p)
	pair := w.results(mem.Loaded(), 2)
	w.ptx("ld.global.v2.%s %v, %v", memoryTypes[mem], pair, from)
	return pair
}

// load reads a tile straight into registers. If it lies wholly in its matrix, and each thread's pairs of
// neighbours are aligned, it is read a pair at a time and with no tests.
func (l *lowering) load(v *ir.Value) fragment {
	s, m := v.Shape(), matrixOf(v)
	w := l.window(m, s, l.origin(s))
	place := func(i, j int64) point { return point{l.warps.row(i), l.warps.col(j)} }
	readEach := func() fragment {
		return l.warps.fragmentOf(s, func(i, j int64) *ir.Value { return w.read(s.Elem.Mem(), place(i, j)) })
	}
	if s.Cols == 1 {
		return readEach()
	}
	whole := l.Do(ir.And, l.Test(ir.Eq, w.rows.count, l.word(s.Rows)), l.Test(ir.Eq, w.cols.count, l.word(s.Cols)))
	bits := l.Do(ir.Or, l.To(ir.I64, ir.PtrToInt, m.start), l.Do(ir.Or, w.rowBytes, l.With(ir.Mul, m.col, w.elementBytes)))
	yes, no := l.Branch(l.Do(ir.And, whole, l.isZero(l.With(ir.RemU, bits, 2*w.elementBytes))))
	join := l.NewBlock()
	yes.Link(join)
	no.Link(join)

	l.Block = yes
	var pair []*ir.Value
	untested := l.warps.fragmentOf(s, func(i, j int64) *ir.Value {
		if j%2 == 0 {
			pair = w.readPair(s.Elem.Mem(), place(i, j))
		}
		return pair[j%2]
	})
	l.Block = no
	tested := readEach()
	l.Block = join
	return l.warps.fragmentOf(s, func(i, j int64) *ir.Value {
		phi := l.NewPhi(join, tested[i][j].Type)
		phi.Args = []*ir.Value{untested[i][j], tested[i][j]}
		return phi
	})
}

// copyIn returns the steps in which all threads copy a tile from a matrix to a buffer. If its rows are aligned, each step starts
// the asynchronous copy of a chunk. Unless the tile is wanted, the matrix is not read.
func (l *lowering) copyIn(m matrix, to buffer, aligned bool, wanted *ir.Value) (steps []func()) {
	unit := int64(1)
	if aligned {
		unit = chunk / bytesOf(to.Shape)
	}
	perRow, threads := to.Cols/unit, l.warps.threads()
	units := to.Rows * perRow
	o := origin{l.With(ir.DivU, l.thread, perRow), l.With(ir.Mul, l.With(ir.RemU, l.thread, perRow), unit)}
	w, at, works := l.window(m, to.Shape, o), l.addresses(to, o), l.Test(ir.LtU, l.thread, l.word(units))
	w.cols.count = l.Choose(wanted, w.cols.count, l.word(0))
	for first := int64(0); first < units; first += threads {
		p := point{first / perRow, first % perRow * unit}
		steps = append(steps, func() {
			if !aligned {
				l.write(works, "shared", at(p), []*ir.Value{w.read(to.Elem.Mem(), p)}, w.elementBytes)
				return
			}
			from, inside := w.at(p)
			l.ptx("@%v cp.async.cg.shared.global %v, %v, %d, %v", works, at(p), from, chunk, l.Not(inside)) // or else zeros
		})
	}
	return steps
}

func perform(steps []func()) {
	for _, step := range steps {
		step()
	}
}

func (l *lowering) store(v *ir.Value) {
	if tensorMap, ok := l.outbox.tensorMaps[v]; ok {
		l.storeInBulk(v, tensorMap)
		return
	}
	s, f := v.Shape(), l.fragments[v.Args[ir.MatrixTile]]
	if l.aligned[v] && bytesOf(s) == 2 && len(f[0]) >= 2*quad {
		l.storeChunks(v, f)
		return
	}
	neighbours := 1
	if l.aligned[v] {
		neighbours = 2
	}
	w, owns := l.window(matrixOf(v), s, l.origin(s)), l.owns(s)
	for p, run := range l.warps.runs(f, neighbours) {
		to, inside := w.at(p)
		l.write(l.Do(ir.And, owns, inside), "global", to, l.pack(s, run), int64(len(run))*w.elementBytes)
	}
}

// storeChunks stores elements of 16 bits. A quad holds only half a sector of memory at a time, so its
// lanes first exchange their pairs, until each has a whole chunk.
func (l *lowering) storeChunks(v *ir.Value, f fragment) {
	s := v.Shape()
	o := l.origin(s)
	o.col = l.Do(ir.Add, l.warpOrigin(s).col, l.With(ir.Mul, l.With(ir.RemU, l.lane, quad), mmaCols))
	w := l.window(matrixOf(v), s, o)
	for p, run := range l.warps.runs(f, 2*quad) {
		var words []*ir.Value
		for pair := range slices.Chunk(run, 2) {
			words = append(words, l.pack(s, pair)...)
		}
		for _, swap := range [...][2]int64{{0, 1}, {2, 3}, {0, 2}, {1, 3}} {
			low, high, bit := &words[swap[0]], &words[swap[1]], swap[1]-swap[0]
			keepsLow := l.isZero(l.With(ir.And, l.lane, bit))
			got := l.shuffle(l.Choose(keepsLow, *high, *low), bit)
			*low, *high = l.Choose(keepsLow, *low, got), l.Choose(keepsLow, got, *high)
		}
		to, inside := w.at(p)
		l.write(inside, "global", to, words, chunk)
	}
}
