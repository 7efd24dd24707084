package tensorcore_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/internal/compiler/opt"
	"github.com/gustgpu/gust/internal/compiler/target/nvptx"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/program"
	"github.com/gustgpu/gust/internal/cudacore"
	"github.com/gustgpu/gust/internal/testing/testenv"
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/kernel/tile"
	"github.com/gustgpu/gust/launch"
)

func init() { opt.Verifying = true }

// The values of GUST_CUDA_TARGET that give the device's best code, mma.sync, and plain loops.
const best, warpWide, plainLoops = "", "sm_80", "sm_75"

type call[R, E any] func(c launch.Span[R], a, b launch.Span[E], p problem) launch.Call

func queueFor(t *testing.T, target string) *gust.Queue {
	t.Helper()
	t.Setenv(cudacore.TargetVariable, target)
	q, err := gusttest.Device(t).NewQueue(nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = q.Close() })
	return q
}

func upload[E any](t *testing.T, q *gust.Queue, elements []E) *gust.Buffer[E] {
	t.Helper()
	buffer, err := gust.Upload(t.Context(), q, elements)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = buffer.Close() })
	return buffer
}

// run returns c after a call, or else the call's error.
func run[R, E any](t *testing.T, q *gust.Queue, config launch.Config, kernel call[R, E], c []R, a, b []E, p problem) ([]R, error) {
	t.Helper()
	out, left, right := upload(t, q, c), upload(t, q, a), upload(t, q, b)
	if err := q.Launch(config, kernel(out, left, right, p)).Wait(t.Context()); err != nil {
		return nil, err
	}
	return gust.Download(t.Context(), q, out)
}

// smallNumbers returns numbers that every type holds, and whose products and sums are exact.
func smallNumbers(random *rand.Rand, n int, least float32) []float32 {
	numbers := make([]float32, n)
	for i := range numbers {
		numbers[i] = least + float32(random.IntN(5))
	}
	return numbers
}

func converted[E any](numbers []float32, of func(float32) E) []E {
	elements := make([]E, len(numbers))
	for i, x := range numbers {
		elements[i] = of(x)
	}
	return elements
}

func expectEqual[E comparable](t *testing.T, what any, got, want []E, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%+v: %v", what, err)
	}
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("%+v: element %d is %v, and should be %v", what, i, got[i], want[i])
		}
	}
}

// testProduct compares a product with Go's, with tiles that overhang each side of the matrices. Rows that are
// aligned get the special code, and the others the general code. The padding must stay as it is.
func testProduct[F form, R interface {
	comparable
	tile.Element
}, E tile.Element](t *testing.T, kernel call[R, E], result func(float32) R, element func(float32) E, least float32) {
	var f F
	m, n, k := f.tiles()
	aTurned, bTurned := f.transposed()
	t.Run(fmt.Sprintf("%T,%T", f, *new(E)), func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		for target, problems := range map[string][]problem{
			best:     {{M: m + 16, N: n - 16 + 32*(32/n), K: 5*k - 16, Pad: 16, Shift: 16}},
			warpWide: {{M: m - 16, N: n + 16*(32/n), K: 3*k + 16, Shift: 16 * (32 / n)}, {M: m - 5, N: n - 3, K: k + 3, Pad: 1, Shift: 1}},
		} {
			q := queueFor(t, target)
			for _, p := range problems {
				index := func(rows, cols, i, j int, turned bool) int {
					if turned {
						return j*(rows+p.Pad) + i
					}
					return i*(cols+p.Pad) + j
				}
				a, b := smallNumbers(random, (p.M+p.Pad)*(p.K+p.Pad), least), smallNumbers(random, (p.K+p.Pad)*(p.N+p.Pad), least)
				before := smallNumbers(random, (p.M+1)*(p.N+p.Pad), 1)
				want := slices.Clone(before)
				for i := range p.M {
					for j := range p.N {
						var sum float32
						for at := range p.K {
							sum += a[index(p.M, p.K, i, at, aTurned)] * b[index(p.K, p.N, at, j, bTurned)]
						}
						want[index(p.M, p.N, i, j, false)] = sum
					}
				}
				grid := launch.Grid((p.N+p.Shift+n-1)/n, (p.M+p.Shift+m-1)/m)
				got, err := run(t, q, grid, kernel, converted(before, result), converted(a, element), converted(b, element), p)
				expectEqual(t, fmt.Sprintf("target %q, %+v", target, p), got, converted(want, result), err)
			}
		}
	})
}

func cast[E tile.Number | int8 | uint8](x float32) E { return E(x) }

func TestProducts(t *testing.T) {
	testenv.SkipUnderRace(t)
	type brain = kernel.BFloat16
	testProduct[large](t, productCall[large, float32, brain, brain], kernel.BFloat16Of, kernel.BFloat16Of, -2)
	testProduct[tall](t, productCall[tall, float32, half, half], kernel.HalfOf, kernel.HalfOf, -2)
	testProduct[wide](t, productCall[wide, float32, float32, brain], cast[float32], kernel.BFloat16Of, -2)
	testProduct[narrow](t, productCall[narrow, float32, float32, half], cast[float32], kernel.HalfOf, -2)
	testProduct[small](t, productCall[small, float32, brain, brain], kernel.BFloat16Of, kernel.BFloat16Of, -2)
	testProduct[deep](t, productCall[deep, int32, int32, int8], cast[int32], cast[int8], -2)
	testProduct[square](t, productCall[square, int32, int32, uint8], cast[int32], cast[uint8], 126)
	testProduct[square](t, productCall[square, float32, float32, kernel.Float8E4M3], cast[float32], kernel.Float8E4M3Of, -2)
	testProduct[deep](t, productCall[deep, float32, float32, kernel.Float8E5M2], cast[float32], kernel.Float8E5M2Of, -2)
	testProduct[deep](t, productTF32Call, cast[float32], cast[float32], -2)
}

func storedKernel(call launch.Call) *program.Kernel {
	return (*kernelcall.Call)(&call).Kernel().Compiled.Kernel
}

var mixtures = []struct {
	call call[half, half]
	grid launch.Config
	way  string // in which sm_90a stages the last tile
}{
	{chainedCall, launch.Grid(2, 2), "bulk copies, 4 deep."},
	{shuffledCall, launch.Grid(1), "bulk copies, 4 deep. Each block does the work of several"},
	{reducedCall, launch.Grid(1), "bulk copies"},
	{inPlaceCall, launch.Grid(1), "cp.async, 1 deep"},
	{stridingCall, launch.Grid(1), "bulk copies, 4 deep"},
	{sideBySideCall, launch.Grid(1), "8 deep. Each block does the work of several in turn. A loop's products run without a pause. Results leave by bulk"},
	{withThreadsCall, launch.Grid(1), "cp.async, 3 deep"},
}

func TestTensorCoresAgreeWithPlainLoops(t *testing.T) {
	random, loops, others := rand.New(rand.NewPCG(3, 4)), queueFor(t, plainLoops), map[string]*gust.Queue{}
	for _, target := range []string{best, warpWide} {
		others[target] = queueFor(t, target)
	}
	for _, mixture := range mixtures {
		for _, p := range []problem{{M: 140, N: 56, K: 32, Pad: 8}, {M: 70, N: 51, K: 32}} {
			numbers := func() []half { return converted(smallNumbers(random, p.M*(p.N+p.Pad), -2), kernel.HalfOf) }
			c, a, b, name := numbers(), numbers(), numbers(), storedKernel(mixture.call(nil, nil, nil, p)).Name
			t.Setenv(cudacore.TargetVariable, plainLoops)
			want, err := run(t, loops, mixture.grid, mixture.call, c, a, b, p)
			if err != nil || slices.Equal(want, c) {
				t.Fatalf("%s in plain loops changes nothing: %v", name, err)
			}
			for target, q := range others {
				t.Setenv(cudacore.TargetVariable, target)
				got, err := run(t, q, mixture.grid, mixture.call, c, a, b, p)
				expectEqual(t, fmt.Sprintf("%s, target %q, %+v", name, target, p), got, want, err)
			}
		}
	}
}

func TestHowTilesAreStaged(t *testing.T) {
	for _, mixture := range mixtures {
		k := storedKernel(mixture.call(nil, nil, nil, problem{}))
		lowered, err := nvptx.For(9, 0).Lower(k, nil)
		if err != nil || lowered.Special == nil {
			t.Fatalf("%s has no special code: %v", k.Name, err)
		}
		if remarks := strings.Join(lowered.Special.Func.Remarks, " "); !strings.Contains(remarks, mixture.way) {
			t.Errorf("%s should use %s, but: %s", k.Name, mixture.way, remarks)
		}
	}
}

func TestNeighboursShareAnInstructionAndOverlappingStoresWait(t *testing.T) {
	lowered, err := nvptx.For(9, 0).Lower(storedKernel(sideBySideCall(nil, nil, nil, problem{})), nil)
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]int{"wgmma.mma_async": 2, "m64n48k16": 1, "m64n64k16": 1, "bulk_group": 2, "bar.sync 1": 1} {
		if got := strings.Count(lowered.Special.Code, text); got != want {
			t.Errorf("the code has %s %d times, and should have it %d times", text, got, want)
		}
	}
}

func TestAFaultNamesItsBlock(t *testing.T) {
	p := problem{M: 64 * 3, N: 64}
	for _, target := range []string{best, warpWide} {
		zeros := make([]half, p.M*p.N)
		_, err := run(t, queueFor(t, target), launch.Grid(1, 3), faultingCall, zeros, zeros, zeros, p)
		if err == nil || !strings.Contains(err.Error(), "divide by zero") || !strings.Contains(err.Error(), "block [0 1 0]") {
			t.Errorf("for the target %q the error is %v", target, err)
		}
	}
}

// The grid has more blocks than the device runs at once, so persistent blocks take several each. A graph has
// its own copy of the tensor maps.
func TestALargeGridInAGraph(t *testing.T) {
	testenv.SkipUnderRace(t)
	q := queueFor(t, best)
	const mostResident = 16 // blocks of 160 threads on a multiprocessor
	m, n, k := narrow{}.tiles()
	down := mostResident/2*q.Device().Info().Multiprocessors + 1
	p := problem{M: down * m, N: 2 * n, K: k}
	random := rand.New(rand.NewPCG(5, 6))
	a, b, want := smallNumbers(random, p.K*p.M, -2), smallNumbers(random, p.N*p.K, -2), make([]float32, p.M*p.N)
	for i := range want {
		for at := range p.K {
			want[i] += a[at*p.M+i/p.N] * b[i%p.N*p.K+at]
		}
	}
	out, left, right := upload(t, q, make([]float32, len(want))), upload(t, q, converted(a, kernel.HalfOf)), upload(t, q, converted(b, kernel.HalfOf))
	graph, err := q.Capture(func(q *gust.Queue) error {
		q.Launch(launch.Grid(2, down), productCall[narrow, float32, float32, half](out, left, right, p))
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	defer graph.Close()
	q.LaunchGraph(graph)
	got, err := gust.Download(t.Context(), q, out)
	expectEqual(t, p, got, want, err)
}

func TestATargetThatTheDeviceLacks(t *testing.T) {
	zeros := make([]half, 1)
	_, err := run(t, queueFor(t, "sm_999"), launch.Grid(1), reducedCall, zeros, zeros, zeros, problem{})
	if !errors.Is(err, gust.ErrInvalid) || !strings.Contains(err.Error(), "sm_75, sm_80") {
		t.Errorf("the error is %v", err)
	}
}

func TestARemarkSaysWhyTensorCoresAreNotUsed(t *testing.T) {
	lowered, err := nvptx.For(8, 0).Lower(storedKernel(productCall[deep, float32, float32, kernel.Float8E5M2](nil, nil, nil, problem{})), nil)
	if err != nil {
		t.Fatal(err)
	}
	if remarks := fmt.Sprint(lowered.General.Func.Remarks); !strings.Contains(remarks, "no exact product of e5m2") || strings.Contains(lowered.General.Code, "mma") {
		t.Errorf("the remarks are %s", remarks)
	}
}
