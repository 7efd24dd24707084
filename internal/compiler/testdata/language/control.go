package main

import (
	"iter"
	"math/bits"
	"slices"
)

func labels(t int, in, out []uint64) {
rows:
	for i := range 9 {
		for j := range t % 11 {
			switch {
			case i*j == 12:
				break rows
			case j > i:
				continue rows
			case j == 1:
				break
			case j == 2:
				out[1]++
				fallthrough
			default:
				out[0] += uint64(i + j)
			}
		}
	}
	n := t + 1
again:
	if out[2]++; n%2 == 0 {
		n /= 2
		goto again
	} else if n != 1 {
		n = 3*n + 1
		goto again
	}
}

func divide(a, b int) (quotient, rest int, ok bool) {
	if b == 0 {
		return
	}
	return a / b, a % b, true
}

func results(t int, in, out []uint64) {
	q, r, ok := divide(-100, t-3)
	out[0], out[1], out[2] = uint64(q), uint64(r), bit(ok)
	a, b, c := 1, 2, 3
	for range t {
		a, b, c = b, c, a
	}
	out[3] = uint64(a*100 + b*10 + c)
}

func upTo(n, step int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; i < n && yield(i); i += step {
		}
	}
}

func firstProduct(n, want int) int {
	for i := range upTo(n, 1) {
		for j := range upTo(n, 2) {
			if j > i {
				break
			}
			if i*j == want {
				return i<<8 | j
			}
		}
	}
	return -1
}

func iterators(t int, in, out []uint64) {
	out[0] = uint64(firstProduct(9, t))
	for i, w := range slices.Backward(in[:t%7]) {
		if i != 2 {
			out[1] = out[1]*3 + w
		}
	}
}

func closures(t int, in, out []uint64) {
	count := 0
	next := func() int { count += t; return count }
	twice := func(f func() int) int { return f() * next() }
	out[0] = uint64(twice(next))
	for i := 0; i < t%6; i++ {
		var fresh [3]int
		func() { fresh[i%3]++; i += t & 1 }()
		out[1] = out[1]*10 + uint64(i+fresh[0])
		p := new(int)
		*p += i
		out[2] += uint64(*p)
	}
}

func wideBits(t int, in, out []uint64) {
	x, y := in[t%len(in)], in[t*3%len(in)]
	out[0], out[1] = bits.Mul64(x, y)
	out[2], out[3] = bits.Add64(x, y, uint64(t&1))
	hi, lo := bits.Mul32(uint32(x), uint32(y))
	out[4] = uint64(hi^lo) + bits.RotateLeft64(x, t-9) + uint64(bits.RotateLeft8(uint8(y), t)) + bits.ReverseBytes64(y)
	out[5], out[6] = bits.Div64(x%(y|1), x, y|1)
	out[7] = uint64(bits.OnesCount(uint(x)) + bits.Len(uint(y))<<8 + bits.TrailingZeros(uint(x))<<16 + bits.LeadingZeros(uint(x))<<24)
}

func faultIndex(t int, in, out []uint64) {
	for i := t; i < 50; i++ {
		out[0] += in[i]
	}
}

func faultArray(t int, in, out []uint64) {
	var a [5]uint64
	out[0] = 1
	out[1] = a[uint8(t)] + 1
}

func faultHigh(t int, in, out []uint64)  { out[0] = uint64(len(in[:t])) }
func faultLow(t int, in, out []uint64)   { out[0] = uint64(len(in[t:])) }
func faultMax(t int, in, out []uint64)   { out[0] = uint64(len(in[:0:t])) }
func faultZero(t int, in, out []uint64)  { out[0] = in[3] % uint64(t-7) }
func faultShift(t int, in, out []uint64) { out[0] = 1 << (t - 3) }

func faultNil(t int, in, out []uint64) {
	p := &vector{1, 2}
	if t%9 == 0 {
		p = nil
	}
	out[0] = uint64(p.y)
}

func faultUnsignedIndex(t int, in, out []uint64) {
	out[0] = in[uint(t&31)-1]
}

func faultPanic(t int, in, out []uint64) {
	if out[0] = 1; t > 60 {
		panic("100% `wrong`\n")
	}
	out[0] = 2
}

// ptxas 13.0 drops this complement if the comparison is a setp.ne.
func complementOfKnown(t int, in, out []uint64) {
	if x := uint32(t) * 7; x != 35 {
		out[0] = 1
	} else {
		out[1] = uint64(^x)
	}
}

func complementInCases(t int, in, out []uint64) {
	x, y := uint32(in[t%len(in)]), uint32(t+1)
	switch x {
	case 0:
		out[0] = uint64(y &^ x)
	case 127:
		out[1] = uint64(^x)
	case 255:
		out[2] = uint64(y + ^x)
	}
}

func complementByMask(t int, in, out []uint64) {
	ones := int32(in[t%len(in)]) | -1<<31
	if x := int32(t) - 9; x != -2 {
		out[0] = uint64(x)
	} else {
		out[1] = uint64(x ^ ones>>31)
	}
}
