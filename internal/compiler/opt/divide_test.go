package opt

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// The builder folds what takes the place of a division of two constants.
func TestAvoidedDivisionsGiveTheSameResults(t *testing.T) {
	random, f := rand.New(rand.NewPCG(1, 2)), new(ir.Func)
	b := &ir.Builder{Func: f, Block: f.NewBlock()}
	for i := range 2000 {
		typ := ir.Pick(i%2 == 0, ir.I32, ir.I64)
		most := int64(math.MaxInt64) >> (64 - typ.Bits())
		divisor := ir.Pick(i%4 < 2, random.Int64N(most)>>random.Int64N(typ.Bits()), 1<<random.Int64N(typ.Bits())+random.Int64N(3)-1)
		y := b.Const(typ, divisor)
		if y.Is(0) {
			continue
		}
		signedMultiple, unsignedMultiple := most/y.Aux*y.Aux, int64((2*uint64(most)+1)/uint64(y.Aux))*y.Aux
		for _, near := range []int64{0, divisor, most, signedMultiple, -signedMultiple, unsignedMultiple, random.Int64()} {
			for step := range int64(3) {
				x := b.Const(typ, near+step-1)
				for _, op := range []ir.Op{ir.DivS, ir.DivU, ir.RemS, ir.RemU} {
					got, want := avoidDivision(b, &ir.Value{Op: op, Type: typ, Args: []*ir.Value{x, y}}), b.Do(op, x, y)
					if !got.Is(want.Aux) {
						t.Fatalf("%v of the %vs %d and %d is %d, and should be %d", op, typ, x.Aux, y.Aux, got.Aux, want.Aux)
					}
				}
			}
		}
	}
}
