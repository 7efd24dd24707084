package cufft_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda/cufft"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/launch"
)

// definition returns the spectra of signals by the sum that defines them. Each row keeps that many frequencies.
func definition(signals []complex128, sizes []int, kept int) (spectra []complex128) {
	n, last := 1, sizes[len(sizes)-1]
	for _, size := range sizes {
		n *= size
	}
	for signal := range slices.Chunk(signals, n) {
		for k := range n {
			if k%last >= kept {
				continue
			}
			var sum complex128
			for j, x := range signal {
				turns, js, ks := 0.0, j, k
				for _, size := range slices.Backward(sizes) {
					turns += float64(js%size*(ks%size)%size) / float64(size)
					js, ks = js/size, ks/size
				}
				sum += x * cmplx.Rect(1, -2*math.Pi*turns)
			}
			spectra = append(spectra, sum)
		}
	}
	return spectra
}

func widen[T cufft.Sample](values []T) (wide []complex128) {
	for _, x := range values {
		if v := reflect.ValueOf(x); v.CanFloat() {
			wide = append(wide, complex(v.Float(), 0))
		} else {
			wide = append(wide, v.Complex())
		}
	}
	return wide
}

func random[T cufft.Sample](rng *rand.Rand, n int) []T {
	values := make([]T, n)
	for i := range values {
		if v := reflect.ValueOf(&values[i]).Elem(); v.CanFloat() {
			v.SetFloat(rng.NormFloat64())
		} else {
			v.SetComplex(complex(rng.NormFloat64(), rng.NormFloat64()))
		}
	}
	return values
}

func upload[T any](t *testing.T, q *gust.Queue, values []T) *gust.Buffer[T] {
	t.Helper()
	return cudatest.Keep(gust.Upload(t.Context(), q, values))(t)
}

// near checks that got is want times scale, but for a relative error of the whole.
func near[T cufft.Sample](t *testing.T, q *gust.Queue, what string, got launch.Span[T], want []complex128, scale, tolerance float64) {
	t.Helper()
	values, err := gust.Download(t.Context(), q, got)
	var off, length float64
	for i, x := range widen(values) {
		off, length = math.Hypot(off, cmplx.Abs(x/complex(scale, 0)-want[i])), math.Hypot(length, cmplx.Abs(want[i]))
	}
	if len(values) != len(want) || !(off <= tolerance*length) {
		t.Errorf("%s: %d elements of %d have a relative error of %g: %v", what, len(values), len(want), off/length, err)
	}
}

func transforms[X cufft.Sample, F cufft.Complex](t *testing.T, q *gust.Queue, tolerance float64) {
	rng := rand.New(rand.NewPCG(1, 2))
	for i, sizes := range [][]int{{1}, {2}, {15}, {64}, {131}, {4, 6}, {67, 3}, {1, 5}, {6, 1}, {3, 4, 5}, {2, 1, 8}} {
		batch, start := 1+2*(i%2), i%3%2 // a real view that starts at 1 is not aligned for cuFFT
		what := fmt.Sprintf("%d of %v, %v", batch, sizes, reflect.TypeFor[X]())
		plan, err := cufft.NewPlan[X, F](q.Device(), batch, sizes...)
		if err != nil {
			t.Errorf("%s: %v", what, err)
			continue
		}
		n := plan.SignalLen()
		values := random[X](rng, start+n)
		signal, back := upload(t, q, values).Slice(start, start+n), upload(t, q, make([]X, start+n)).Slice(start, start+n)
		spectrum := upload(t, q, make([]F, plan.SpectrumLen()))
		for range 2 {
			plan.Forward(q, spectrum, signal)
			plan.Inverse(q, back, spectrum)
		}
		// Only a repeated call can take the fast path, so that one must write the results.
		gust.Fill(q, spectrum, 0)
		gust.Fill(q, back, 0)
		if err := q.Wait(t.Context()); err != nil {
			t.Error(err)
		}
		plan.Forward(q, spectrum, signal)
		plan.Inverse(q, back, spectrum)
		if err := plan.Close(); err != nil {
			t.Error(err)
		}
		want := widen(values[start:])
		near(t, q, what, spectrum, definition(want, sizes, sizes[len(sizes)-1]*spectrum.Len()/n), 1, tolerance)
		near(t, q, what+", back", back, want, float64(n/batch), tolerance)
		near(t, q, what+", the input", signal, want, 1, 0)
	}
}

func TestTransformsMatchTheDefinition(t *testing.T) {
	cudatest.EachDevice(t, func(t *testing.T, q *gust.Queue) {
		transforms[complex64, complex64](t, q, 1e-6)
		transforms[float32, complex64](t, q, 1e-6)
		transforms[complex128, complex128](t, q, 1e-13)
		transforms[float64, complex128](t, q, 1e-13)
	})
}

// A sum for each frequency would take minutes, and cuFFT needs a work area for this size.
func TestALargePrimeInPlaceAndInAGraph(t *testing.T) {
	cudatest.EachDevice(t, func(t *testing.T, q *gust.Queue) {
		const n = 10007
		plan := cudatest.Must(cufft.NewPlan[complex64, complex64](q.Device(), 1, n))(t)
		tone := func(k int) (*gust.Buffer[complex64], []complex128) {
			signal, spectrum := make([]complex64, n), make([]complex128, n)
			for j := range signal {
				signal[j] = complex64(cmplx.Rect(1, 2*math.Pi*float64(j*k%n)/n))
			}
			spectrum[k] = n
			return upload(t, q, signal), spectrum
		}
		x, xs := tone(17)
		y, ys := tone(5000)
		z, zs := tone(1)
		plan.Forward(q, z, z)
		g := cudatest.Keep(q.Capture(func(q *gust.Queue) error {
			plan.Forward(q, x, x)
			return plan.Close()
		}))(t)
		q.LaunchGraph(g)
		if err := gust.Bind(g, x, y); err != nil {
			t.Fatal(err)
		}
		q.LaunchGraph(g)
		near(t, q, "as captured", x, xs, 1, 1e-5)
		near(t, q, "as bound", y, ys, 1, 1e-5)
		near(t, q, "by itself", z, zs, 1, 1e-5)
	})
}

func TestMistakes(t *testing.T) {
	cudatest.EachDevice(t, func(t *testing.T, q *gust.Queue) {
		dev := q.Device()
		for words, err := range map[string]error{
			"same precision":  errorOf(cufft.NewPlan[float32, complex128](dev, 1, 8)),
			"of complex64 ha": errorOf(cufft.NewPlan[complex64, complex128](dev, 1, 8)),
			"got 0 sizes":     errorOf(cufft.NewPlan[float32, complex64](dev, 1)),
			"got 4 sizes":     errorOf(cufft.NewPlan[float32, complex64](dev, 1, 2, 2, 2, 2)),
			"at least 1":      errorOf(cufft.NewPlan[float32, complex64](dev, 1, 8, 0)),
			"so many":         errorOf(cufft.NewPlan[float32, complex64](dev, 1<<30, 1<<30, 1<<30)),
			"device is nil":   errorOf(cufft.NewPlan[float32, complex64](nil, 1, 8)),
		} {
			cudatest.Fails(t, err, gust.ErrInvalid, words)
		}

		plan := cudatest.Keep(cufft.NewPlan[float32, complex64](dev, 2, 4))(t)
		spent := cudatest.Must(cufft.NewPlan[float32, complex64](dev, 2, 4))(t)
		signal, spectrum := upload(t, q, make([]float32, 8)), upload(t, q, make([]complex64, 6))
		if err := spent.Close(); err != nil {
			t.Fatal(err)
		}
		for words, call := range map[string]func() *gust.Event{
			"dst has 4 elements, but the plan needs 6": func() *gust.Event { return plan.Forward(q, spectrum.Slice(0, 4), signal) },
			"src has 4 elements, but the plan needs 8": func() *gust.Event { return plan.Forward(q, spectrum, signal.Slice(0, 4)) },
			"src: the buffer is nil":                   func() *gust.Event { return plan.Forward(q, spectrum, nil) },
			"dst overlaps src":                         func() *gust.Event { return plan.Forward(q, spectrum, gust.Reinterpret[float32](spectrum).Slice(0, 8)) },
			"the plan: cuFFT plan":                     func() *gust.Event { return spent.Forward(q, spectrum, signal) },
			"plan is nil":                              func() *gust.Event { return (*cufft.Plan[float32, complex64])(nil).Forward(q, spectrum, signal) },
			"queue is nil":                             func() *gust.Event { return plan.Forward(nil, spectrum, signal) },
			"the test's own": func() *gust.Event {
				q.CallHost(func(context.Context) error { return errors.New("the test's own") }, signal)
				return plan.Forward(q, spectrum, signal)
			},
		} {
			gust.Fill(q, spectrum, 0)
			gust.Fill(q, signal, 0)
			err := call().Wait(t.Context())
			cudatest.Fails(t, err, err, words)
			cudatest.Fails(t, errorOf(gust.Download(t.Context(), q, spectrum)), gust.ErrDependency, words)
		}
	})
}

func errorOf[T any](_ T, err error) error { return err }

func TestLibraryIsDescribedOrSaysWhatToInstall(t *testing.T) {
	info, err := cufft.Library()
	if err != nil {
		cudatest.Fails(t, err, cufft.ErrNoLibrary, "libcufft", "CUDA_PATH")
	} else if info.Path == "" || info.Version.Major < 11 {
		t.Errorf("got %+v", info)
	}
}
