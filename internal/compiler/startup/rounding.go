package startup

import (
	"go/ast"
	"go/token"
	"math"
	"math/big"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/core/source"
)

// The machine rounds after each operation, as a host does for which [source.RoundsPlainly] holds. Other hosts
// may fuse a product with a sum, even through variables and calls. So the machine remembers the
// products that it had to round, and tries each sum in which one of them occurs in both ways.

// rounded is the size of a float, and its magnitude.
type rounded struct {
	size      int64
	magnitude float64
}

// maxProducts bounds the products that the machine remembers. Beyond that, it expects the worst.
const maxProducts = 1 << 18

// exactBits is enough for a product of two float64s plus a third.
const exactBits = 3300

// RoundingMatters reports whether a host that rounds in another way may give the group other values.
func (g *Group) RoundingMatters() bool { return g.roundingMatters }

// noteRounding follows an operation on floats of a size.
func (m *machine) noteRounding(op token.Token, size int64, x, y, result float64) {
	if m.group.roundingMatters || !isFinite(x) || !isFinite(y) {
		return
	}
	switch op {
	case token.MUL:
		m.noteProduct(size, x, y, result)
	case token.ADD:
		m.group.roundingMatters = m.fusesDifferently(size, x, y, result) || m.fusesDifferently(size, y, x, result)
	case token.SUB:
		m.noteRounding(token.ADD, size, x, -y, result)
	}
}

func isFinite(x float64) bool { return !math.IsInf(x, 0) && !math.IsNaN(x) }

func (m *machine) noteProduct(size int64, x, y, result float64) {
	const tiny = 0x1p-960 // below it, the error of a product may be too small for a float64
	if math.FMA(x, y, -result) == 0 && (math.Abs(result) > tiny || x == 0 || y == 0) {
		return
	}
	key, factors := rounded{size, math.Abs(result)}, [2]float64{math.Abs(x), math.Abs(y)}
	const maxAlike = 16 // so that a sum has few to try
	if slices.Contains(m.products[key], factors) {
		return
	}
	m.products[key] = append(m.products[key], factors)
	m.group.roundingMatters = !isFinite(result) || len(m.products) > maxProducts || len(m.products[key]) > maxAlike
}

// fusesDifferently reports whether a term may be a product without whose rounding a sum would be another.
func (m *machine) fusesDifferently(size int64, term, other, sum float64) bool {
	return slices.ContainsFunc(m.products[rounded{size, math.Abs(term)}], func(factors [2]float64) bool {
		x, y := math.Copysign(factors[0], term), factors[1]
		if size == 8 {
			return math.Float64bits(math.FMA(x, y, other)) != math.Float64bits(sum)
		}
		fused, _ := new(big.Float).SetPrec(exactBits).Add(big.NewFloat(x*y), big.NewFloat(other)).Float32() // x*y is exact
		return math.Float32bits(fused) != math.Float32bits(float32(sum))
	})
}

// multiplyComplex computes as Go does, in float64 whatever the size.
func (m *machine) multiplyComplex(x, y complex128) complex128 {
	part := func(a, b, c, d float64) float64 {
		first, second := float64(a*b), float64(c*d)
		m.noteRounding(token.MUL, 8, a, b, first)
		m.noteRounding(token.MUL, 8, c, d, second)
		m.noteRounding(token.ADD, 8, first, second, first+second)
		return first + second
	}
	return complex(part(real(x), real(y), -imag(x), imag(y)), part(real(x), imag(y), imag(x), real(y)))
}

// roundAsHost precedes the use of gust's own code for something whose last bit differs between hosts.
func (m *machine) roundAsHost(what string) {
	if !source.RoundsPlainly() && !m.Standalone {
		fail("uses %s, which gust build can compute only on amd64, with a GOAMD64 below v3", what)
	}
	m.group.roundingMatters = true
}

// isConverted reports whether op is a product that is converted explicitly, which forbids fusing it. Only the
// syntax tells, since go/ssa drops a conversion to the same type.
func (m *machine) isConverted(op *ssa.BinOp) bool {
	fn := generic(op.Parent())
	if op.Op != token.MUL || fn == nil || fn.Pkg == nil {
		return false
	}
	h := m.homes[fn.Pkg.Pkg]
	if h.converted == nil {
		h.converted = make(map[token.Pos]bool)
		for _, file := range h.Syntax {
			h.noteConverted(file)
		}
	}
	return h.converted[op.Pos()]
}

func (h *home) noteConverted(file *ast.File) {
	for n := range ast.Preorder(file) {
		call, ok := n.(*ast.CallExpr)
		if !ok || len(call.Args) != 1 || !h.TypesInfo.Types[call.Fun].IsType() {
			continue
		}
		if operand, ok := ast.Unparen(call.Args[0]).(*ast.BinaryExpr); ok {
			h.converted[operand.OpPos] = true
		}
	}
}
