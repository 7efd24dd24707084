package nvptx

import (
	"math"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// The hardware's estimates of exp2 and rsqrt flush subnormals, and keeping them takes three more
// instructions. In 1 + exp2(x), the usual heart of an activation, no subnormal can matter.

// isOnePlusPower reports whether v adds an estimate of exp2 to a constant of at least 1.
func isOnePlusPower(v *ir.Value) bool {
	adds := func(c, power *ir.Value) bool {
		return c.IsConst() && power.Op == ir.NearExp2 && math.Float32frombits(uint32(c.Aux)) >= 1
	}
	return v.Op == ir.FAdd && (adds(v.Args[0], v.Args[1]) || adds(v.Args[1], v.Args[0]))
}

// flushable returns the estimates that give the same results whether or not they flush subnormals.
func flushable(f *ir.Func) map[*ir.Value]bool {
	flushes := map[*ir.Value]bool{}
	for v := range f.All {
		if v.Op == ir.NearExp2 || v.Op == ir.NearRsqrt && isOnePlusPower(v.Args[0]) {
			flushes[v] = true
		}
	}
	if len(flushes) == 0 {
		return flushes
	}
	for v := range f.All {
		for _, arg := range v.Args {
			if arg.Op == ir.NearExp2 && !isOnePlusPower(v) {
				delete(flushes, arg)
			}
		}
	}
	return flushes
}
