package cliffs

import "github.com/gustgpu/gust/kernel"

// Entries is the size of a table.
const Entries = 500

// LookUpInArgument replaces each key by its entry in a table, which is passed by value.
//
//gust:kernel
func LookUpInArgument(table [Entries]int64, keys []uint32, values []int64) {
	if i := kernel.Global().X; i < len(keys) {
		values[i] = table[keys[i]]
	}
}

// LookUpInSlice is LookUpInArgument with the table in a buffer.
//
//gust:kernel
func LookUpInSlice(table []int64, keys []uint32, values []int64) {
	if i := kernel.Global().X; i < len(keys) {
		values[i] = table[keys[i]]
	}
}

// reverse turns each column of a matrix upside down, through an array of the thread's.
func reverse(column, in, out []float32) {
	x, width := kernel.Global().X, len(in)/len(column)
	if x >= width {
		return
	}
	for i := range column {
		column[i] = in[i*width+x]
	}
	for i := range column {
		out[i*width+x] = column[len(column)-1-i]
	}
}

// Reverse80 reverses columns of 80 elements.
//
//gust:kernel
func Reverse80(in, out []float32) { reverse(new([80]float32)[:], in, out) }

// Reverse128 reverses columns of 128 elements.
//
//gust:kernel
func Reverse128(in, out []float32) { reverse(new([128]float32)[:], in, out) }

// each gives a thread n neighbouring elements.
func each[T any](n int, in, out []T, f func(T) T) {
	first := kernel.Global().X * n
	for i := range n {
		out[first+i] = f(in[first+i])
	}
}

// DoubleFloats doubles 4 elements in each thread.
//
//gust:kernel
func DoubleFloats(in, out []float32) { each(4, in, out, func(x float32) float32 { return x + x }) }

// DoubleHalves doubles 8 elements in each thread.
//
//gust:kernel
func DoubleHalves(in, out []kernel.Half) { each(8, in, out, kernel.HalfOf(2).Mul) }

// DoubleBytes doubles 16 elements in each thread.
//
//gust:kernel
func DoubleBytes(in, out []int8) { each(16, in, out, func(x int8) int8 { return x + x }) }
