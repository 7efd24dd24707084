package compiler

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/gustgpu/gust/internal/testing/comparison"
)

var allCarries = flag.Bool("carries", false, "try each form of a step of long arithmetic, and not a tenth of them")

// NVIDIA's assembler merges a step of long arithmetic with the instructions that give its operands,
// and has got the carry of such a merger wrong where an operand is 0.
func TestCarriesAtTheEdges(t *testing.T) {
	t.Parallel()
	for _, op := range carryOperations {
		runOrRecord(t, op.set(t))
	}
}

type carryOperation struct{ name, width string }

var carryOperations = []carryOperation{{"Add", "32"}, {"Sub", "32"}, {"Add", "64"}, {"Sub", "64"}}

func (op carryOperation) set(t *testing.T) *comparison.Set {
	name := "carries" + op.name + op.width
	return once(t, name, func(t *testing.T) *comparison.Set { return prepare(t, name, op.source()) })
}

func (op carryOperation) source() string {
	operands := []string{"X", "high(X, X)", "high(X, Y)", "X * Y", "X - 1", "^X", "-X", "X << 3", "0"}
	carries := []string{"0", "1", "z & 1", "before"}
	source := `package main; import "math/bits"
		func high(x, y T) T { h, _ := bits.MulW(x, y); return h }
		func edge(in []uint64, i int) T { return [...]T{0, 1, 2, 1<<(W/2), 1<<(W-1), ^T(1), ^T(0), T(in[i&31])}[i&7] }`
	n := 0
	for _, left := range operands {
		for _, right := range operands {
			for _, carry := range carries {
				n++
				if n%11 != 0 && !*allCarries {
					continue
				}
				source += fmt.Sprintf(`
func form%d(t int, in, out []uint64) {
	x, y := edge(in, t), edge(in, t/8)
	for i := range len(in) / 5 {
		z := edge(in, i)
		_, before := bits.OPW(z, y, 0)
		result, carry := bits.OPW(%s, %s, %s)
		next, _ := bits.OPW(y, x, carry)
		out[0], out[1], out[2] = out[0]*31+uint64(result), out[1]*2+uint64(carry), out[2]*31+uint64(next)
		_, _ = x, before
	}
}`, n, strings.NewReplacer("X", "x", "Y", "z").Replace(left), strings.NewReplacer("X", "y", "Y", "z").Replace(right), carry)
			}
		}
	}
	return strings.NewReplacer("T", "uint"+op.width, "W", op.width, "OP", op.name).Replace(source)
}
