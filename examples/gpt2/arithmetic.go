package main

import (
	"math"

	"github.com/gustgpu/gust/kernel"
)

//go:generate go tool gust build

// This file has what the kernels of prefill and of decoding share.

// blockSize is the number of threads in a block of a kernel without tiles. Every GPU allows that many.
const blockSize = 256

// A thread loads a vector at a time. A shortVector has 16 bytes, which is the widest load of a GPU.
const vectorSize = 8

type (
	vector      [vectorSize]float32
	shortVector [vectorSize]kernel.BFloat16
)

// These methods are written out, since device cpu unrolls no loop and would keep the vectors in memory.

func (v *shortVector) widen() vector {
	return vector{v[0].Float32(), v[1].Float32(), v[2].Float32(), v[3].Float32(), v[4].Float32(), v[5].Float32(), v[6].Float32(), v[7].Float32()}
}

func (v vector) dot(w vector) float32 {
	return v[0]*w[0] + v[1]*w[1] + v[2]*w[2] + v[3]*w[3] + v[4]*w[4] + v[5]*w[5] + v[6]*w[6] + v[7]*w[7]
}

// plus returns v + f·w.
func (v vector) plus(f float32, w vector) vector {
	return vector{v[0] + f*w[0], v[1] + f*w[1], v[2] + f*w[2], v[3] + f*w[3], v[4] + f*w[4], v[5] + f*w[5], v[6] + f*w[6], v[7] + f*w[7]}
}

// embedding has a row for each token of the vocabulary, and one for each position.
type embedding struct {
	Tokens, Positions []kernel.BFloat16
}

// start sets the state of a token at a position. All the threads of a block call it.
func (e embedding) start(state []float32, token, position int) {
	width := len(state)
	ofToken, ofPosition := e.Tokens[token*width:][:width], e.Positions[position*width:][:width]
	//gust:unroll 3
	for i := kernel.Thread().X; i < width; i += blockSize {
		state[i] = ofToken[i].Float32() + ofPosition[i].Float32()
	}
}

// normalScale returns the factor that normalizes a state of that many vectors, from the sum of its squares.
func normalScale(squares float32, vectors int, epsilon float32) float32 {
	return kernel.Rsqrt(squares*inverse(float32(vectors*vectorSize)) + epsilon)
}

// weigh returns the weight of a key, from its product with the query and the highest such product.
func weigh(score, peak float32) float32 {
	const scale = math.Log2E / 8 // 8 is the square root of headSize
	return kernel.Exp2(score*scale - float32(peak*scale))
}

// gelu is x/2 · (1 + tanh(√(2/π) · (x + 0.044715x³))), written as x / (1 + 2ᵖ).
func gelu(x float32) float32 {
	const linear = -2 * math.Log2E * math.Sqrt2 / math.SqrtPi
	return x * inverse(1+kernel.Exp2(x*(linear+linear*0.044715*x*x)))
}

// inverse is about 1/x, for a positive x. It is much faster than a division, and has no branch.
func inverse(x float32) float32 {
	root := kernel.Rsqrt(x)
	return root * root
}
