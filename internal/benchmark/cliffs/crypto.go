package cliffs

import (
	"math/bits"

	"github.com/gustgpu/gust/kernel"
)

// Repeats is how often a thread multiplies, or hashes.
const Repeats = 256

// Element is a number modulo the prime of BN254's scalar field, with its lowest word first.
type Element [4]uint64

var modulus = Element{0x43e1f593f0000001, 0x2833e84879b97091, 0xb85045b68181585d, 0x30644e72e131a029}

const inverse = 0xc2e1f593efffffff // of minus the modulus, modulo 2⁶⁴

// addProduct adds x*y to t, which has room for it.
func addProduct(t *[5]uint64, x Element, y uint64) {
	var high Element
	var carry uint64
	for j := range x {
		var low uint64
		high[j], low = bits.Mul64(x[j], y)
		t[j], carry = bits.Add64(t[j], low, carry)
	}
	t[4], _ = bits.Add64(t[4], 0, carry)
	carry = 0
	for j := range x {
		t[j+1], carry = bits.Add64(t[j+1], high[j], carry)
	}
}

// Montgomery returns x*y/2²⁵⁶.
func Montgomery(x, y Element) Element {
	var t [5]uint64
	for i := range y {
		addProduct(&t, x, y[i])
		addProduct(&t, modulus, t[0]*inverse)
		t = [5]uint64{t[1], t[2], t[3], t[4]}
	}
	var reduced Element
	var borrow uint64
	for j := range reduced {
		reduced[j], borrow = bits.Sub64(t[j], modulus[j], borrow)
	}
	if borrow != 0 {
		return Element(t[:4])
	}
	return reduced
}

// Powers multiplies each element by itself again and again.
//
//gust:kernel
func Powers(in, out []Element) {
	if i := kernel.Global().X; i < len(in) {
		x := in[i]
		power := x
		for range Repeats {
			power = Montgomery(power, x)
		}
		out[i] = power
	}
}

// The constants of SHA-256, from FIPS 180-4.
var (
	initial = [8]uint32{
		0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
	}
	rounds = [64]uint32{
		0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
		0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
		0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
		0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
		0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
		0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
		0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
		0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
	}
)

// Hash returns the SHA-256 of a message of 32 bytes, which are big-endian words.
func Hash(message [8]uint32) [8]uint32 {
	right := func(x uint32, n int) uint32 { return bits.RotateLeft32(x, -n) }
	w := [64]uint32{8: 1 << 31, 15: 256}
	copy(w[:], message[:])
	for i := 16; i < 64; i++ {
		x, y := w[i-15], w[i-2]
		w[i] = w[i-16] + (right(x, 7) ^ right(x, 18) ^ x>>3) + w[i-7] + (right(y, 17) ^ right(y, 19) ^ y>>10)
	}
	s := initial
	for i := range 64 {
		a, e := s[0], s[4]
		first := s[7] + (right(e, 6) ^ right(e, 11) ^ right(e, 25)) + (e&s[5] ^ ^e&s[6]) + rounds[i] + w[i]
		second := (right(a, 2) ^ right(a, 13) ^ right(a, 22)) + (a&s[1] ^ a&s[2] ^ s[1]&s[2])
		s = [8]uint32{first + second, a, s[1], s[2], s[3] + first, e, s[5], s[6]}
	}
	for i := range s {
		s[i] += initial[i]
	}
	return s
}

// Hashes hashes each message again and again.
//
//gust:kernel
func Hashes(in, out [][8]uint32) {
	if i := kernel.Global().X; i < len(in) {
		message := in[i]
		for range Repeats {
			message = Hash(message)
		}
		out[i] = message
	}
}
