package machine_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/x448/float16"
)

const nan32 = 0x7FFFFFFF

func f32(x uint64) float64 { return float64(math.Float32frombits(uint32(x))) }

func bits32(x float64) uint64 {
	return pick(math.IsNaN(x), nan32, uint64(math.Float32bits(float32(x))))
}

// A precision is a float type, with a reference for rounding that shares
// nothing with the machine's: it asks math/big for the nearest value, and steps.
type precision struct {
	width          int
	value          func(uint64) float64
	bits           func(float64) uint64
	nearest        func(*big.Float) (float64, big.Accuracy)
	next           func(x, toward float64) float64
	smallest, most float64
}

var precisions = []precision{
	{
		width: 32, value: f32, bits: bits32, smallest: math.SmallestNonzeroFloat32, most: math.MaxFloat32,
		nearest: func(x *big.Float) (float64, big.Accuracy) { f, a := x.Float32(); return float64(f), a },
		next:    func(x, toward float64) float64 { return float64(math.Nextafter32(float32(x), float32(toward))) },
	},
	{
		width: 64, value: math.Float64frombits, bits: math.Float64bits, smallest: math.SmallestNonzeroFloat64, most: math.MaxFloat64,
		nearest: (*big.Float).Float64, next: math.Nextafter,
	},
}

var roundingModes = []string{"rn", "rz", "rm", "rp"}

func (p precision) round(exact *big.Float, mode string) uint64 {
	x, accuracy := p.nearest(exact)
	switch {
	case accuracy == big.Above && (mode == "rm" || mode == "rz" && exact.Sign() > 0):
		x = p.next(x, math.Inf(-1))
	case accuracy == big.Below && (mode == "rp" || mode == "rz" && exact.Sign() < 0):
		x = p.next(x, math.Inf(1))
	}
	return p.bits(x)
}

func (p precision) rows(more ...float64) [][4]uint64 {
	var edges []uint64
	for _, x := range append([]float64{0, 0.5, 1, 2.5, 3, p.next(1, 2), p.smallest, 3 * p.smallest, p.most}, more...) {
		edges = append(edges, p.bits(x), p.bits(-x))
	}
	rng := rand.New(rand.NewPCG(3, 4))
	return rowsOf(edges, func() uint64 { return p.bits(math.Ldexp(rng.NormFloat64(), rng.IntN(70)-35)) })
}

func TestRoundedArithmetic(t *testing.T) {
	type n = *big.Float
	for _, p := range precisions {
		// The first row's product and sum lie just beside a midpoint of two
		// singles, where rounding to a double first goes wrong.
		rows := append([][4]uint64{{p.bits(1 + 0x1p-12), p.bits(1 + 0x1p-12), p.bits(0x1p-80)}}, p.rows()...)
		for code, exact := range map[string]func(z, a, b, c n) n{
			"add.T @0, @1, @2":     func(z, a, b, _ n) n { return z.Add(a, b) },
			"sub.T @0, @1, @2":     func(z, a, b, _ n) n { return z.Sub(a, b) },
			"mul.T @0, @1, @2":     func(z, a, b, _ n) n { return z.Mul(a, b) },
			"fma.T @0, @1, @2, @3": func(z, a, b, c n) n { return z.Add(z.Mul(a, b), c) },
			"rcp.T @0, @1":         func(z, a, _, _ n) n { return z.Quo(big.NewFloat(1), a) },
			"abs.F @1, @1; sqrt.T @0, @1": func(z, a, _, _ n) n {
				return z.SetMode(big.ToNearestEven).SetPrec(200).Set(new(big.Float).SetPrec(400).Sqrt(a.Abs(a)))
			},
			"setp.eq.F %p0, @2, 0.0; selp.F @2, 7.0, @2, %p0; div.T @0, @1, @2": func(z, a, b, _ n) n {
				return z.Quo(a, pick(b.Sign() == 0, big.NewFloat(7), b))
			},
		} {
			for _, mode := range roundingModes {
				typ := fmt.Sprint("f", p.width)
				spell := strings.NewReplacer("T", mode+"."+typ, "F", typ, "@", registerOfWidth[p.width])
				operation{spell.Replace(code), p.width, func(a, b, c, _ uint64) uint64 {
					// Nothing is rounded at this precision. The mode decides the sign of a zero sum.
					z := new(big.Float).SetPrec(4400).SetMode(pick(mode == "rm", big.ToNegativeInf, big.ToNearestEven))
					x, y, addend := big.NewFloat(p.value(a)), big.NewFloat(p.value(b)), big.NewFloat(p.value(c))
					zeros := map[string][2]bool{
						"add": {x.Signbit(), y.Signbit()},
						"sub": {x.Signbit(), !y.Signbit()},
						"fma": {x.Signbit() != y.Signbit(), addend.Signbit()},
					}[code[:3]]
					if z = exact(z, x, y, addend); z.Sign() == 0 && mode == "rm" && zeros[0] != zeros[1] {
						return p.bits(math.Copysign(0, -1)) // math/big misses this when both terms are zero
					}
					return p.round(z, mode)
				}}.check(t, rows)
			}
		}
	}
}

func TestFloatConversions(t *testing.T) {
	toInteger := map[string]func(float64) float64{"rn": math.RoundToEven, "rz": math.Trunc, "rm": math.Floor, "rp": math.Ceil}
	integers := integerRows()
	for _, p := range precisions {
		register, rows := registerOfWidth[p.width], p.rows(math.Inf(1), math.NaN(), 1<<31, 1<<63, 1<<64)
		for _, mode := range roundingModes {
			for i := range 6 {
				width, signed := 16<<(i/2), i%2 == 1
				typ := fmt.Sprint(pick(signed, "s", "u"), width)
				operation{fmt.Sprintf("cvt.%s.f%d.%s %s0, %%d1", mode, p.width, typ, register), p.width, func(a, _, _, _ uint64) uint64 {
					return p.round(new(big.Float).SetInt(exactInteger(a, width, signed)), mode)
				}}.check(t, integers)
				operation{fmt.Sprintf("cvt.%si.%s.f%d %s0, %s1", mode, typ, p.width, registerOfWidth[width], register), width, func(a, _, _, _ uint64) uint64 {
					x := toInteger[mode](p.value(a))
					if math.IsNaN(x) {
						return pick(p.width == 64 || width == 64, uint64(1)<<(width-1), 0)
					}
					n, _ := big.NewFloat(max(-1e30, min(x, 1e30))).Int(nil)
					return clamped(n, width, signed)
				}}.check(t, rows)
			}
		}
	}
	single, double := precisions[0], precisions[1]
	for _, mode := range roundingModes {
		operation{"cvt." + mode + ".f32.f64 %r0, %d1", 32, func(a, _, _, _ uint64) uint64 {
			return single.round(big.NewFloat(double.value(a)), mode)
		}}.check(t, double.rows(math.Inf(1), 1e-40, 0x1p128))
		operation{"cvt." + mode + "i.f32.f32 %r0, %r1", 32, func(a, _, _, _ uint64) uint64 {
			return bits32(toInteger[mode](f32(a)))
		}}.check(t, single.rows(math.Inf(1), math.NaN()))
	}
}

func TestSinglePrecisionForms(t *testing.T) {
	type u = uint64
	flush := func(x u) u { return pick(math.Abs(f32(x)) < 0x1p-126, x&(1<<31), x) }
	half := func(x float64) u { return pick(math.IsNaN(x), 0x7FFF, u(float16.Fromfloat32(float32(x)).Bits())) }
	holds := func(b bool) u { return pick[u](b, 1, 0) }
	rows := precisions[0].rows(math.Inf(1), math.NaN(), 0x1p-126, 65519, 65520, 0x1p-25, 0x3p-25)
	for _, op := range []operation{
		{"add.f32 %r0, %r1, %r2", 32, func(a, b, _, _ u) u { return bits32(f32(a) + f32(b)) }},
		{"div.approx.f32 %r0, %r1, 0f7F000000", 32, func(a, _, _, _ u) u { return bits32(f32(a) * 0) }},
		{"mul.ftz.f32 %r0, %r1, %r2", 32, func(a, b, _, _ u) u { return flush(bits32(f32(flush(a)) * f32(flush(b)))) }},
		{"sub.sat.f32 %r0, %r1, %r2", 32, func(a, b, _, _ u) u { return pick(f32(a) > f32(b), bits32(min(f32(a)-f32(b), 1)), 0) }},
		{"min.f32 %r0, %r1, %r2", 32, func(a, b, _, _ u) u {
			return bits32(pick(math.IsNaN(f32(a)), f32(b), pick(math.IsNaN(f32(b)), f32(a), min(f32(a), f32(b)))))
		}},
		{"max.NaN.f32 %r0, %r1, %r2", 32, func(a, b, _, _ u) u { return bits32(max(f32(a), f32(b))) }},
		{"not.b32 %r1, %r1; copysign.f32 %r0, %r1, %r2", 32, func(a, b, _, _ u) u { return ^a&(1<<31) | b&nan32 }},
		{"setp.ne.f32 %p0, %r1, %r2", 1, func(a, b, _, _ u) u { return holds(f32(a) < f32(b) || f32(a) > f32(b)) }},
		{"setp.geu.f32 %p0, %r1, %r2", 1, func(a, b, _, _ u) u { return 1 - holds(f32(a) < f32(b)) }},
		{"setp.le.ftz.f32 %p0, %r1, %r2", 1, func(a, b, _, _ u) u { return holds(f32(flush(a)) <= f32(flush(b))) }},
		{"testp.finite.f32 %p0, %r1", 1, func(a, _, _, _ u) u { return holds(math.Abs(f32(a)) <= math.MaxFloat32) }},
		{"testp.subnormal.f32 %p0, %r1", 1, func(a, _, _, _ u) u { return holds(flush(a) != a) }},
		{"rcp.approx.ftz.f64 %d0, 3.0", 64, func(_, _, _, _ u) u { return 0x3FD55555 << 32 }},
		{"cvt.rn.f16.f32 %h0, %r1", 16, func(a, _, _, _ u) u { return half(f32(a)) }},
		{"cvt.rn.relu.f16x2.f32 %r0, %r1, %r2", 32, func(a, b, _, _ u) u { return half(max(f32(a), 0))<<16 | half(max(f32(b), 0)) }},
		{"cvt.rz.bf16.f32 %h0, %r1", 16, func(a, _, _, _ u) u { return bits32(f32(a)) >> 16 }},
		{"cvt.f32.f16 %r0, %h1", 32, func(a, _, _, _ u) u { return bits32(float64(float16.Frombits(uint16(a)).Float32())) }},
	} {
		op.check(t, rows)
	}
}

func TestApproximationsAreClose(t *testing.T) {
	var rows [][4]uint64
	for x := 0.01; x < 20; x *= 1.07 {
		rows = append(rows, [4]uint64{bits32(x), bits32(21 - x)})
	}
	for code, exact := range map[string]func(a, b float64) float64{
		"div.full.f32 %r0, %r1, %r2": func(a, b float64) float64 { return a / b },
		"ex2.approx.f32 %r0, %r1":    func(a, _ float64) float64 { return math.Exp2(a) },
		"rsqrt.approx.f32 %r0, %r1":  func(a, _ float64) float64 { return 1 / math.Sqrt(a) },
	} {
		for i, got := range evaluate(t, code, 32, rows) {
			if want := bits32(exact(f32(rows[i][0]), f32(rows[i][1]))); max(got, want)-min(got, want) > 2 {
				t.Errorf("%s of %#x: got %#x, want within 2 of %#x", code, rows[i], got, want)
			}
		}
	}
}
