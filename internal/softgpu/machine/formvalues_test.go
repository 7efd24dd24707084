package machine_test

import (
	"hash/fnv"
	"math/rand/v2"
	"strconv"
	"strings"
)

// Each form runs on every pair of edge values, and on as many random ones.
// Changing any of them outdates the recorded answers.
const (
	edgeCount = 32
	formRows  = 2 * edgeCount * edgeCount
)

// widthOf returns the bits of a type of a form.
func widthOf(t string) int {
	scalar, pair := strings.CutSuffix(t, "x2")
	bits, _ := strconv.Atoi(strings.TrimLeft(scalar, "bfsu"))
	switch {
	case t == "pred":
		return 1
	case t == "n", pair:
		return 32
	}
	return bits
}

// fractionBits has the width of each float type's fraction.
var fractionBits = map[string]int{"f16": 10, "bf16": 7, "f32": 23, "f64": 52}

func edgesOf(t string) [edgeCount]uint64 {
	top := uint64(1) << (widthOf(t) - 1)
	if t == "n" {
		return [...]uint64{0, 1, 2, 3, 4, 5, 7, 8, 9, 12, 15, 16, 17, 23, 24, 30, 31, 32, 33, 40, 47, 48, 62, 63, 64, 65, 127, 255, 256, 257, top, 2*top - 1}
	}
	fraction, float := fractionBits[t]
	if !float {
		half := uint64(1) << (widthOf(t) / 2)
		return [...]uint64{0, 1, 2, 3, 7, 100, 127, 128, 255, 256, 0x7FFF, 0x8000, 0xFFFF, 0x7FFFFF, 0x800000, 0x1000001,
			half - 1, half, half + 1, top - 2, top - 1, top, top + 1, top / 2, 0x5555555555555555, 0x80808080807F7F80,
			^uint64(0), ^uint64(1), ^uint64(127), ^uint64(128), ^uint64(0x8000), ^half}
	}
	unit := uint64(1) << fraction
	infinity := top - unit
	one := infinity >> 1 &^ (unit - 1)
	power := func(n uint64) uint64 { return min(one+n*unit, infinity-unit) }
	return [...]uint64{0, top, 1, top | 1, unit - 1, top | (unit - 1), unit, top | unit, unit + 1, one - unit, one - 1, one, top | one, one + 1,
		one + unit/2, top | (one + unit/2), power(1) + unit/4, power(1) + unit/2, power(7), power(8) - 1, power(15), power(31), top | power(31),
		power(32), power(63), infinity - 1, top | (infinity - 1), infinity, top | infinity, infinity + unit/2, top | (infinity + 1), one - uint64(fraction+1)*unit}
}

func randomOf(t string, next func() uint64) uint64 {
	x, kind := next(), next()%8
	fraction, float := fractionBits[t]
	switch {
	case t == "n":
		return x % 70
	case kind < 2:
		return x
	case !float:
		return uint64(int64(x) >> (next() % 64))
	}
	// Most floats are of a size that arithmetic and conversions care about, and
	// many have few bits, which makes ties.
	top := uint64(1) << (widthOf(t) - 1)
	bias := top>>fraction/2 - 1
	exponent := bias + next()%12 - 6
	if kind == 2 {
		exponent = next() % 3
	} else if kind < 5 {
		exponent = bias + next()%96 - 30
	}
	if next()%2 == 0 {
		x &^= 1<<(next()%uint64(fraction)) - 1
	}
	return x&top | exponent<<fraction&(top-1) | x&(1<<fraction-1)
}

// column returns the values of a form's input, by its type and position.
func column(t string, position int) []uint64 {
	if scalar, pair := strings.CutSuffix(t, "x2"); pair {
		values, upper := column(scalar, position), column(scalar, position+1)
		for i := range values {
			values[i] |= upper[i] << 16
		}
		return values
	}
	name := fnv.New64()
	name.Write([]byte(t))
	random, edges, values := rand.NewPCG(name.Sum64(), uint64(position)), edgesOf(t), make([]uint64, formRows)
	for row := range values {
		if i, j := row/edgeCount, row%edgeCount; i < edgeCount {
			values[row] = edges[[]int{i, j, i + 2*j, 3*i + j, i + 5*j}[position]%edgeCount]
		} else {
			values[row] = randomOf(t, random.Uint64)
		}
		values[row] &= 1<<widthOf(t) - 1
	}
	return values
}
