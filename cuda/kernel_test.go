package cuda_test

import (
	"math"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/softgpu"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/launch"
	"unsafe"
)

func TestSaxpy(t *testing.T) {
	r := cudatest.New(t)
	const n = 10_001
	xs, ys, want := make([]float32, n), make([]float32, n), make([]float32, n)
	for i := range xs {
		xs[i], ys[i], want[i] = float32(i), 1, float32(2*i+1)
	}
	x, y := cudatest.Upload(r, xs...), cudatest.Upload(r, ys...)
	r.OK(r.S.Launch(launch.Over(n), r.Kernel("saxpy").With(float32(2), x, y, n)))
	equal(t, cudatest.Download(r, y), want...)
}

func TestLaunchShapes(t *testing.T) {
	r := cudatest.New(t)
	for _, c := range []struct {
		config      launch.Config
		least, most uint32
	}{
		{launch.Grid(2, 3, 4).Block(5, 6, 7), 5040, 5040},
		{launch.Over(1000).Block(64), 1024, 1024},
		{launch.Over2(33, 5).Block(16, 4), 384, 384},
		{launch.Over(1000), 1000, 1255},
		{launch.Over3(40, 9, 2), 720, 2048},
		{launch.Over(0), 0, 0},
		{launch.Over2(5, 0), 0, 0},
		{launch.Grid(0).Block(1), 0, 0},
	} {
		total := cudatest.Upload[uint32](r, 0)
		r.OK(r.S.Launch(c.config, r.Kernel("count").With(total)))
		if got := cudatest.Download(r, total)[0]; got < c.least || got > c.most {
			t.Errorf("%+v ran %d threads, want %d to %d", c.config, got, c.least, c.most)
		}
	}
	words := cudatest.Upload[uint32](r, 1, 2, 3)
	r.OK(r.S.Launch(launch.Grid(1).Block(3).Shared(12), r.Kernel("reverse").With(words)))
	equal(t, cudatest.Download(r, words), 3, 2, 1)
}

func TestImpossibleLaunches(t *testing.T) {
	r := cudatest.New(t)
	call := r.Kernel("nothing").With()
	for want, config := range map[string]launch.Config{
		"1025 threads in x":      launch.Grid(1).Block(1025),
		"65 threads in z":        launch.Grid(1).Block(1, 1, 65),
		"0 threads in y":         launch.Grid(1).Block(1, 0),
		"block of 2048 threads":  launch.Grid(1).Block(64, 32),
		"65536 blocks in y":      launch.Grid(1, 65536).Block(1),
		"4294967297 blocks in x": launch.Grid(1<<32 + 1).Block(1),
		"blocks in x":            launch.Over(math.MaxInt),
		"negative size -1":       launch.Over(-1),
		"1048576 bytes":          one.Shared(1 << 20),
		"-1 bytes":               one.Shared(-1),
		"add Block":              launch.Grid(4),
		"one, two or three":      launch.Grid(1, 1, 1, 1).Block(1),
		"no size":                {},
	} {
		fails(t, r.S.Launch(config, call), cuda.ErrInvalid, "launch nothing", want)
	}
	fails(t, r.S.Launch(one, launch.Call{}), cuda.ErrInvalid, "With")
	r.OK(r.S.Launch(one, call), r.S.Wait(r.Ctx))
}

type pair struct {
	A int64
	B [2]int32
}

func TestArgumentsArrive(t *testing.T) {
	r := cudatest.New(t)
	type celsius float64
	out, echo := cudatest.Upload(r, make([]uint64, 6)...), r.Kernel("echo")
	value := pair{-2, [2]int32{3, 4}}
	calls := []launch.Call{
		echo.With(out, true, uint16(65535), int64(-5), 2.5, value),
		echo.With(out, 1, -1, -5, celsius(2.5), value),
		echo.With(out.Handle(), uint(1), 65535, uintptr(math.MaxUint64-4), 2.5, [2]int64{-2, 4<<32 | 3}),
	}
	value.A = 0 // the calls have their own copy
	for _, call := range calls {
		r.OK(cuda.Fill(r.S, out, 0), r.S.Launch(one, call))
		equal(t, cudatest.Download(r, out), 1, 65535, math.MaxUint64-4, math.Float64bits(2.5), math.MaxUint64-1, 4<<32|3)
	}
	r.OK(r.S.Launch(one, r.Kernel("saxpy").With(float32(1), nil, nil, 0)), r.S.Wait(r.Ctx))
}

func TestWrongArguments(t *testing.T) {
	r := cudatest.New(t)
	saxpy, echo, x := r.Kernel("saxpy"), r.Kernel("echo"), cudatest.Upload[float32](r, 1)
	const a = float32(2)
	var none *cuda.Buffer[float32]
	for _, c := range []struct {
		call launch.Call
		want []string
	}{
		{saxpy.With(a, x, x), []string{"saxpy", "got 3 arguments", "takes 4"}},
		{saxpy.With(a, x, x, 1, 1), []string{"got 5 arguments", "takes 4"}},
		{saxpy.With(2.0, x, x, 1), []string{"argument 1 (a)", "float64", "convert it to float32"}},
		{saxpy.With(2, x, x, 1), []string{"argument 1 (a)", "got int"}},
		{saxpy.With(int32(2), x, x, 1), []string{"argument 1 (a)", "got int32"}},
		{saxpy.With(a, x, x, a), []string{"argument 4 (n)", "got float32", "integer"}},
		{saxpy.With(a, x, x, int64(1)), []string{"argument 4 (n)", "int64", "32 bits"}},
		{saxpy.With(a, x, x, 1<<32), []string{"argument 4 (n)", "4294967296 does not fit"}},
		{saxpy.With(a, x, x, -1<<31-1), []string{"-2147483649 does not fit"}},
		{saxpy.With(a, x, x, x), []string{"argument 4 (n)", "buffer #"}},
		{saxpy.With(a, []float32{1}, x, 1), []string{"argument 2 (x)", "[]float32", "buffer"}},
		{saxpy.With(a, x, new(float32), 1), []string{"argument 3 (y)", "*float32"}},
		{saxpy.With(a, x, none, 1), []string{"argument 3 (y)", "nil"}},
		{saxpy.With(a, x, &cuda.Buffer[float32]{}, 1), []string{"argument 3 (y)", "not made by gust"}},
		{saxpy.With(a, 1.0, x, 1), []string{"argument 2 (x)", "float64"}},
		{echo.With(x, 256, 0, 0, 0.0, pair{}), []string{"(tiny)", "256 does not fit"}},
		{echo.With(x, 0, 0, 0, x, pair{}), []string{"(real)", "buffer #"}},
		{echo.With(x, 0, 0, 0, 0.0, [3]int32{}), []string{"(pair)", "12 bytes", "16 bytes"}},
		{echo.With(x, 0, 0, 0, 0.0, "sixteen"), []string{"(pair)", "Go pointer"}},
	} {
		fails(t, r.S.Launch(one, c.call), cuda.ErrInvalid, c.want...)
	}
	equal(t, cudatest.Download(r, x), 1)
}

// idleDriver accepts launches and records without doing anything, so that the
// software device's own allocations do not count.
type idleDriver struct{ *softgpu.Driver }

func (idleDriver) EventRecord(driver.Context, driver.Event, driver.Stream) error { return nil }

func (idleDriver) LaunchKernelEx(driver.Context, *driver.LaunchConfig, driver.Function, *unsafe.Pointer, *uintptr) error {
	return nil
}

func TestHotPathsDoNotAllocate(t *testing.T) {
	r := cudatest.New(t)
	if isSoftware(r.Cu) {
		r = rigOver(t, idleDriver{softgpu.New(softgpu.Options{})})
	} else if !ffi.Trampoline {
		t.Skip("only the trampoline promises this")
	}
	saxpy, e := r.Kernel("saxpy"), r.Event()
	x := cudatest.Upload(r, make([]float32, 2000)...)
	n, a := 1000, float32(0.5) // variables, as constants are boxed for free
	allocations := testing.AllocsPerRun(100, func() {
		n, a = n+1, a+1
		launched := r.S.Launch(launch.Over(n).Block(128), saxpy.With(a, x, x, n))
		recorded := r.S.Record(e)
		if _, err := e.Query(); launched != nil || recorded != nil || err != nil {
			t.Fatal(launched, recorded, err)
		}
	})
	if allocations != 0 {
		t.Errorf("launch, record and query allocate %v times", allocations)
	}
}

// BenchmarkLaunchOverhead measures what gust adds to the driver's launch.
func BenchmarkLaunchOverhead(b *testing.B) {
	r := rigOver(b, idleDriver{softgpu.New(softgpu.Options{})})
	saxpy, x := r.Kernel("saxpy"), cudatest.Upload[float32](r, 0)
	for i := 0; b.Loop(); i++ {
		if err := r.S.Launch(launch.Grid(1).Block(32), saxpy.With(float32(i), x, x, i)); err != nil {
			b.Fatal(err)
		}
	}
}
