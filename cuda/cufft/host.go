package cufft

import (
	"math"
	"math/bits"
	"math/cmplx"
	"sync"
	"unsafe"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/gustgpu/gust/internal/core/memory"
)

// host stands in for cuFFT. It calculates in complex128, and rounds once.
type host struct {
	shape
	workers sync.Pool // of *worker, as several queues may run the plan at once
}

// worker has the tables and the memory for one signal at a time.
type worker struct {
	axes     []*axis
	spectrum []complex128
}

func (t *transform) Run(uses []memory.Use) {
	h := t.host
	w, _ := h.workers.Get().(*worker)
	if w == nil {
		w = &worker{spectrum: make([]complex128, h.sides[1].length/h.batch)}
		for _, size := range h.sizes {
			w.axes = append(w.axes, newAxis(size))
		}
	}
	defer h.workers.Put(w)
	signals, spectra := numbers{uses[1].Host, h.real, h.double}, numbers{uses[0].Host, false, h.double}
	if t.direction == inverse {
		signals.start, spectra.start = spectra.start, signals.start
	}
	rows, last, kept := len(w.spectrum)/h.kept(), w.axes[len(w.axes)-1], h.kept()
	for n := range h.batch {
		if t.direction == inverse {
			spectra.load(w.spectrum, n*len(w.spectrum))
			w.transformLeading(inverse)
		}
		for i := range rows {
			row, at := w.spectrum[i*kept:][:kept], (n*rows+i)*h.last()
			if t.direction == forward {
				signals.load(last.line, at)
				last.transform(forward)
				copy(row, last.line)
				continue
			}
			for k := copy(last.line, row); k < h.last(); k++ {
				last.line[k] = cmplx.Conj(row[h.last()-k])
			}
			last.transform(inverse)
			signals.store(last.line, at)
		}
		if t.direction == forward {
			w.transformLeading(forward)
			spectra.store(w.spectrum, n*len(w.spectrum))
		}
	}
}

// transformLeading transforms the spectrum along each axis but the last.
func (w *worker) transformLeading(dir direction) {
	block := len(w.spectrum)
	for _, a := range w.axes[:len(w.axes)-1] {
		stride := block / len(a.line)
		for i := range len(w.spectrum) / len(a.line) {
			line := w.spectrum[i/stride*block+i%stride:]
			for k := range a.line {
				a.line[k] = line[k*stride]
			}
			a.transform(dir)
			for k, x := range a.line {
				line[k*stride] = x
			}
		}
		block = stride
	}
}

// numbers is an array of any type of sample.
type numbers struct {
	start        unsafe.Pointer
	real, double bool
}

func sliceAt[T any](start unsafe.Pointer, at, n int) []T { return unsafe.Slice((*T)(start), at+n)[at:] }

func convert[To, From any](to []To, from []From, f func(From) To) {
	for i, x := range from {
		to[i] = f(x)
	}
}

// load fills line with the numbers from an index on.
func (a numbers) load(line []complex128, at int) {
	switch n := len(line); {
	case a.real && a.double:
		convert(line, sliceAt[float64](a.start, at, n), func(x float64) complex128 { return complex(x, 0) })
	case a.real:
		convert(line, sliceAt[float32](a.start, at, n), func(x float32) complex128 { return complex(float64(x), 0) })
	case a.double:
		copy(line, sliceAt[complex128](a.start, at, n))
	default:
		convert(line, sliceAt[complex64](a.start, at, n), func(x complex64) complex128 { return complex128(x) })
	}
}

// store is the reverse of load.
func (a numbers) store(line []complex128, at int) {
	switch n := len(line); {
	case a.real && a.double:
		convert(sliceAt[float64](a.start, at, n), line, func(x complex128) float64 { return real(x) })
	case a.real:
		convert(sliceAt[float32](a.start, at, n), line, func(x complex128) float32 { return float32(real(x)) })
	case a.double:
		copy(sliceAt[complex128](a.start, at, n), line)
	default:
		convert(sliceAt[complex64](a.start, at, n), line, func(x complex128) complex64 { return complex64(x) })
	}
}

// axis transforms its line in place. gonum takes time in proportion to the size's largest prime
// factor. So if that is large, the transform is Bluestein's convolution, whose size is a power of two.
type axis struct {
	line                  []complex128
	fft                   *fourier.CmplxFFT
	chirp, filter, padded []complex128 // nil without a convolution
}

// maxFactor is the largest prime factor that gonum gets.
const maxFactor = 61

func newAxis(n int) *axis {
	a, rest := &axis{line: make([]complex128, n)}, n
	for factor := 2; factor <= maxFactor; factor++ {
		for rest%factor == 0 {
			rest /= factor
		}
	}
	if rest == 1 {
		a.fft = fourier.NewCmplxFFT(n)
		return a
	}
	size := 2 << bits.Len(uint(n))
	a.fft, a.chirp, a.filter, a.padded = fourier.NewCmplxFFT(size), make([]complex128, n), make([]complex128, size), make([]complex128, size)
	square := 0 // of k, less whole turns
	for k := range n {
		a.chirp[k] = cmplx.Rect(1, -math.Pi*float64(square)/float64(n))
		a.filter[k] = cmplx.Conj(a.chirp[k]) / complex(float64(size), 0)
		a.filter[(size-k)%size] = a.filter[k]
		square = (square + 2*k + 1) % (2 * n)
	}
	a.fft.Coefficients(a.filter, a.filter)
	return a
}

func (a *axis) transform(dir direction) {
	switch {
	case a.chirp == nil && dir == forward:
		a.fft.Coefficients(a.line, a.line)
	case a.chirp == nil:
		a.fft.Sequence(a.line, a.line)
	case dir == forward:
		a.convolve()
	default:
		convert(a.line, a.line, cmplx.Conj)
		a.convolve()
		convert(a.line, a.line, cmplx.Conj)
	}
}

func (a *axis) convolve() {
	clear(a.padded)
	for k, x := range a.line {
		a.padded[k] = x * a.chirp[k]
	}
	a.fft.Coefficients(a.padded, a.padded)
	for k, x := range a.filter {
		a.padded[k] *= x
	}
	a.fft.Sequence(a.padded, a.padded)
	for k := range a.line {
		a.line[k] = a.padded[k] * a.chirp[k]
	}
}
