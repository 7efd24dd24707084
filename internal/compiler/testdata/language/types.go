package main

import (
	"cmp"
	"encoding/binary"
	"image/color"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gustgpu/gust/kernel"
)

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func edges(t int, in, out []uint64) {
	x, y := in[t%len(in)], in[t*7%len(in)]|1
	least, minusOne := int64(-1<<63)+int64(len(in)-41), int64(40-len(in))
	out[0], out[1] = uint64(least/minusOne), uint64(least%minusOne)
	out[2] = uint64(int32(least>>32)/int32(minusOne)) + uint64(int8(least>>56)/int8(minusOne))
	out[3] = uint64(int64(x)>>y) + x<<y + uint64(int8(x)>>uint8(t)) + uint64(uint16(x)<<t)
	out[4] = uint64(int64(x)/int64(y)) ^ x%y ^ uint64(uintptr(x)/7)
	out[5] = math.Float64bits(float64(x)) ^ uint64(math.Float32bits(float32(int64(x))))
	zero := float32(t - t)
	out[6] = uint64(math.Float32bits(min(zero, -zero)))<<32 | uint64(math.Float32bits(max(-zero, zero)))
	nan := zero / zero
	out[7] = bit(max(nan, 1) != max(nan, 1)) | bit(nan < 1)<<1 | bit(!(nan >= 1))<<2
}

func roundedProducts(t int, in, out []uint64) {
	x, y := 1+float32(t)/7, 1-float32(t)/7
	product := x * y
	out[0], out[1] = uint64(math.Float32bits(float32(x*y)-1)), uint64(math.Float32bits(float32(product)-1))
	out[2] = uint64(math.Float32bits(kernel.FMA(x, y, -1)))
}

func nearComplex(t int, in, out []uint64) {
	a, b := complex(float64(t)-9, 3), complex(2, float64(t%5)-1.5)
	c := complex64(a)*complex64(b) - 1i
	for i, z := range [...]complex128{a*b + a, -a / b, complex128(c), a / (b - b)} {
		out[2*i], out[2*i+1] = math.Float64bits(real(z)), math.Float64bits(imag(z))
	}
	if a == b || a != a {
		out[0] = 0
	}
}

type vector struct{ x, y int16 }

type body struct {
	vector
	alive bool
	_     int32
	trail [3]vector
	next  *body
	notes []uint64
}

func (v vector) plus(w vector) vector { return vector{v.x + w.x, v.y + w.y} }
func (v *vector) scale(by int16)      { v.x, v.y = v.x*by, v.y*by }

func structs(t int, in, out []uint64) {
	var bodies [5]body
	for i := range bodies {
		b := &bodies[i]
		b.vector, b.alive, b.notes = vector{int16(t), int16(i)}, i != t%5, in[i:]
		b.trail[(t+i)%3] = b.plus(vector{1, 2})
		b.scale(300)
		if i > 0 {
			b.next = &bodies[i-1]
		}
	}
	bodies[t%5].notes = out[4:]
	for b := &bodies[t%4+1]; b != nil; b = b.next {
		out[0] = out[0]*7 + uint64(b.x+b.trail[1].y) + bit(b.alive) + b.notes[0]
	}
	bodies[t%5].notes[1] = 9
	first := bodies[0]
	bodies[0].trail[0].x++
	out[1] = bit(first.trail == bodies[0].trail) + bit(first.vector == bodies[0].vector)<<1
	plus, scale := first.plus, (*vector).scale
	scale(&first.vector, 2)
	out[2] = uint64(plus(first.vector).x)
}

type matrix struct {
	cells [6][7]int32
	id    uint8
}

func (m matrix) flipped() matrix {
	m.cells[0], m.cells[5] = m.cells[5], m.cells[0]
	if m.id++; m.id > 2 {
		return matrix{}
	}
	return m
}

func largeValues(t int, in, out []uint64) {
	var a matrix
	for i := range 42 {
		a.cells[i/7][i%7] = int32(t * i)
	}
	b := a.flipped()
	x, y := a, b
	for range t % 4 {
		x, y = y, x.flipped()
	}
	out[0] = uint64(x.cells[t%6][3]) + uint64(y.cells[0][t%7])<<20 + uint64(a.flipped().cells[5][1])<<40
	out[1] = bit(x == a) | bit(y.cells == a.cells)<<1 | bit(x == matrix{})<<2
	for i, row := range a.cells {
		a.cells[5][0] = -1 // the loop has a copy
		out[2] += uint64(i) * uint64(row[0])
	}
}

func slicing(t int, in, out []uint64) {
	var none []uint64
	s := in[t%5 : 9 : 12]
	out[0] = uint64(len(s)*100+cap(s)) + bit(none == nil)<<20 + bit(s[:0] == nil)<<21 + s[:cap(s)][5]
	made := make([]uint16, 6)
	literal := []uint16{1, 2, 3, 4, 5, 6}
	copy(made, literal[t%3:])
	copy(made[t%4:], made[1:])
	pair, window := [2]uint16(made[2:]), (*[3]uint16)(made[1:])
	window[1] += 10
	out[1] = uint64(pair[0])<<16 | uint64(made[2])<<8 | uint64(made[5])
	copy(out[3:], in)
	copy(out[3+t%3:], out[4:7])
	alias := out[6:]
	alias[0] = 5
	out[6]++
	out[2] = alias[0]
}

func anyMemory(t int, in, out []uint64) {
	own := uint64(t)
	p := [...]*uint64{&own, &out[3], nil, &in[2], &primes[1]}[t%5]
	if p != nil && t%5 < 2 {
		*[...]*uint64{&own, &out[3]}[t%5] += 7
	}
	if p != nil {
		out[0] = *p + own + bit(p == &own)<<8
	}
}

var (
	primes  = [...]uint64{2, 3, 5, 7, 11}
	weights = []float32{0.25, 3: -1.5}
	palette = [2]struct {
		color.RGBA
		on bool
		z  complex64
	}{1: {color.RGBA{G: 200, A: 255}, true, 2i}}
	factor int8 = -3
)

const digits = "0123456789abcdef"

func tables(t int, in, out []uint64) {
	for i, p := range primes {
		out[0] += p << i
	}
	for _, p := range &primes {
		out[3] += p
	}
	var word [4]byte
	binary.BigEndian.PutUint32(word[:], uint32(in[t%9]))
	out[4] = uint64(binary.LittleEndian.Uint32(word[:]))
	entry := palette[t%2]
	_, g, _, _ := entry.RGBA.RGBA()
	out[1] = primes[t%5] + uint64(math.Float32bits(weights[t%len(weights)]+imag(entry.z))) + uint64(g) + bit(entry.on)
	var text [4]byte
	out[2] = uint64(digits[t%16]) + uint64(copy(text[:], digits[t%16:]))<<8 + uint64(text[1])<<16 + uint64(factor*int8(t))<<24
}

type number interface{ ~int16 | ~float64 | ~uint8 }

func total[T number](values ...T) (sum T) {
	for _, v := range values {
		sum += v
	}
	return sum
}

type ring[T any] struct {
	items [4]T
	n     int
}

func (r *ring[T]) push(item T) (old T) {
	old, r.items[r.n%4] = r.items[r.n%4], item
	r.n++
	return old
}

func generics(t int, in, out []uint64) {
	out[0] = uint64(total(uint8(t), 200, 100)) + uint64(total(float64(t), 0.5, 0.75)) + uint64(total[int16]())
	var r ring[vector]
	for i := range int16(t % 9) {
		out[1] += uint64(r.push(vector{i, 1}).x)
	}
}

func otherPackages(t int, in, out []uint64) {
	copy(out[4:], in[t%30:])
	slices.Reverse(out[4:])
	out[0] = slices.Max(in[:1+t%9]) + uint64(slices.IndexFunc(in, func(w uint64) bool { return w < uint64(t) }))
	at, found := slices.BinarySearch(primes[:], uint64(t%13))
	out[1] = uint64(at+cmp.Compare(t, 7)) + bit(found)<<8
	out[2] = rand.NewPCG(uint64(t), in[0]).Uint64()
	y, cb, cr := color.RGBToYCbCr(uint8(t*4), 30, uint8(in[t%9]))
	out[3] = uint64(y)<<16 | uint64(cb)<<8 | uint64(cr)
}

func halves(t int, in, out []uint64) {
	for i := range 1 << 16 / threads {
		h := kernel.HalfFromBits(uint16(i*threads + t))
		other := kernel.HalfOf(float32(i-500) / 37)
		for j, result := range [...]kernel.Half{h.Add(other), h.Sub(other), h.Mul(other), h.Div(other)} {
			if x := result.Float32(); x == x {
				out[j] = out[j]*31 + uint64(result.Bits()) + uint64(math.Float32bits(x))
			}
		}
	}
}
