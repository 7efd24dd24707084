package cuda_test

import (
	_ "embed"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	gokernel "github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

//go:embed testdata/memory.ptx
var memoryPTX []byte

func memoryKernels(r *cudatest.Rig) func(name string) *cuda.Kernel {
	module := cudatest.Keep(r.Cu.LoadModule(memoryPTX, nil))(r.T)
	return func(name string) *cuda.Kernel { return cudatest.Must(module.Kernel(name))(r.T) }
}

func imageWith[T any](r *cudatest.Rig, values []T, size ...int) *cuda.Image[T] {
	a := cudatest.Keep(cuda.AllocImage[T](r.Cu, &cuda.ImageOptions{Surface: true}, size...))(r.T)
	r.OK(a.Write(r.Ctx, r.S, values))
	return a
}

// sampled returns the first n words that a kernel stores for a new texture.
func sampled[V, T any](r *cudatest.Rig, k *cuda.Kernel, n int, src cuda.Rect[T], opts cuda.TextureOptions, at ...any) []V {
	r.T.Helper()
	texture, out := cudatest.Keep(cuda.NewTexture(src, &opts))(r.T), cudatest.Upload(r, make([]V, 4)...)
	r.OK(r.S.Launch(one, k.With(append([]any{out, texture}, at...)...)))
	return cudatest.Download(r, out)[:n]
}

func TestTextureOptions(t *testing.T) {
	r := cudatest.New(t)
	sample := memoryKernels(r)("sample2D")
	values := []float32{0, 1, 2, 3, 10, 11, 12, 13}
	pitched := cudatest.Keep(cuda.AllocPitched[float32](r.Cu, 4, 2))(t)
	r.OK(pitched.Write(r.Ctx, r.S, values))
	for _, src := range []cuda.Rect[float32]{imageWith(r, values, 4, 2), pitched} {
		for _, c := range []struct {
			opts       cuda.TextureOptions
			x, y, want float32
		}{
			{cuda.TextureOptions{}, 2.9, 1.1, 12},
			{cuda.TextureOptions{}, 9, -3, 3},
			{cuda.TextureOptions{Interpolate: true}, 2, 1, 6.5},
			{cuda.TextureOptions{NormalizedCoordinates: true}, 0.375, 0.75, 11},
			{cuda.TextureOptions{NormalizedCoordinates: true, Edges: [3]cuda.Edge{cuda.EdgeWrap}}, 1.375, 1.25, 11},
			{cuda.TextureOptions{NormalizedCoordinates: true, Edges: [3]cuda.Edge{cuda.EdgeMirror, cuda.EdgeWrap}}, 1.375, 1.25, 2},
			{cuda.TextureOptions{Edges: [3]cuda.Edge{cuda.EdgeBorder}, Border: [4]float32{42}}, 5, 0, 42},
		} {
			if got := sampled[float32](r, sample, 1, src, c.opts, c.x, c.y)[0]; got != c.want {
				t.Errorf("%v with %+v gives %v at (%v, %v), want %v", src, c.opts, got, c.x, c.y, c.want)
			}
		}
	}
}

func TestARowHasNoBorderAboveIt(t *testing.T) {
	r := cudatest.New(t)
	opts := cuda.TextureOptions{Interpolate: true, Edges: [3]cuda.Edge{cuda.EdgeBorder, cuda.EdgeBorder, cuda.EdgeBorder}, Border: [4]float32{-8}}
	equal(t, sampled[float32](r, memoryKernels(r)("sample1D"), 1, imageWith(r, []float32{2, 4}, 2), opts, float32(1)), 3)
}

func TestTextureFormats(t *testing.T) {
	r := cudatest.New(t)
	kernel, zero := memoryKernels(r), float32(0)
	normalized := cuda.TextureOptions{NormalizedValues: true}
	equal(t, sampled[float32](r, kernel("sample2D"), 4, imageWith(r, [][4]uint8{{255, 0, 0, 255}}, 1, 1), normalized, zero, zero), 1, 0, 0, 1)
	equal(t, sampled[float32](r, kernel("sample2D"), 2, imageWith(r, [][2]int16{{-32767, 32767}}, 1, 1), normalized, zero, zero), -1, 1)
	equal(t, sampled[float32](r, kernel("sample2D"), 1, imageWith(r, []gokernel.Half{gokernel.HalfOf(1.5)}, 1, 1), cuda.TextureOptions{}, zero, zero), 1.5)

	volume := imageWith(r, []int32{1, 2, 3, 4, 5, -6, 7, 8}, 2, 2, 2)
	border := cuda.TextureOptions{Edges: [3]cuda.Edge{2: cuda.EdgeBorder}, Border: [4]float32{-9}}
	equal(t, sampled[int32](r, kernel("sample3D"), 1, volume, border, float32(1), zero, float32(1)), -6)
	equal(t, sampled[int32](r, kernel("sample3D"), 1, volume, border, float32(1), zero, float32(2)), -9)

	row := cuda.Reshape(cudatest.Upload[float32](r, 4, 5, 6), 3)
	equal(t, sampled[float32](r, kernel("fetch"), 1, row, cuda.TextureOptions{}, 2), 6)
}

func TestSurface(t *testing.T) {
	r := cudatest.New(t)
	stamp := memoryKernels(r)("stamp")
	a, got := imageWith(r, []uint32{100, 200, 300, 400, 500, 600}, 3, 2), make([]uint32, 6)
	surface := cudatest.Keep(cuda.NewSurface(a))(t)
	wrapped := cudatest.Keep(r.Cu.WrapSurface(surface.Handle(), cuda.Borrowed()))(t)
	r.OK(r.S.Launch(launch.Grid(1).Block(3, 2), stamp.With(surface)), r.S.Launch(launch.Grid(1).Block(2), stamp.With(wrapped)), a.Read(r.Ctx, r.S, got))
	equal(t, got, 100, 202, 302, 410, 511, 612)
}

func TestLaunchKeepsATextureAndItsMemory(t *testing.T) {
	r := cudatest.New(t)
	sample, out := memoryKernels(r)("sample2D"), cudatest.Upload[float32](r, 0, 0, 0, 0)
	native := imageWith(r, []float32{8}, 1, 1)
	released := make(chan struct{})
	a := cudatest.Must(cuda.WrapImage[float32](r.Cu, native.Handle(), cuda.ReleasedBy(func() { close(released) })))(t)
	texture := cudatest.Must(cuda.NewTexture(a, nil))(t)
	call := sample.With(out, texture, float32(0), float32(0))

	open := r.Gate(r.S)
	r.OK(r.S.Launch(one, call), a.Close())
	fails(t, r.S.Launch(one, call), cuda.ErrClosed, texture.String(), a.String())
	r.Pending(cudatest.Channel(released))
	open()
	equal(t, cudatest.Download(r, out)[:1], 8)
	r.OK(cudatest.Channel(released)(r.Ctx))

	texture = cudatest.Keep(cuda.NewTexture(native, nil))(t)
	wrapped := cudatest.Keep(r.Cu.WrapTexture(texture.Handle(), cuda.Borrowed()))(t)
	r.OK(cuda.FillRect(r.S, native, 9), r.S.Launch(one, sample.With(out, wrapped, float32(0), float32(0))))
	equal(t, cudatest.Download(r, out)[:1], 9)
}

func TestTextureMistakes(t *testing.T) {
	r := cudatest.New(t)
	a := cudatest.Keep(cuda.AllocImage[int32](r.Cu, nil, 4, 2))(t)
	p := cudatest.Keep(cuda.AllocPitched[float32](r.Cu, 4, 2, 2))(t)
	var none *cuda.Texture
	for _, c := range []struct {
		err  error
		word string
	}{
		{errOf(cuda.NewTexture(a, &cuda.TextureOptions{Interpolate: true})), "integers"},
		{errOf(cuda.NewTexture(a, &cuda.TextureOptions{NormalizedValues: true})), "8 or 16"},
		{errOf(cuda.NewTexture(a, &cuda.TextureOptions{Edges: [3]cuda.Edge{1: cuda.EdgeWrap}})), "NormalizedCoordinates"},
		{errOf(cuda.NewTexture(a, &cuda.TextureOptions{Edges: [3]cuda.Edge{9}})), "no Edge"},
		{errOf(cuda.NewTexture(a.Rows(0, 1), nil)), "whole"},
		{errOf(cuda.NewTexture(p, nil)), "one plane"},
		{errOf(cuda.NewTexture(p.Planes(0, 1).Columns(1, 4), nil)), "aligned"},
		{errOf(cuda.NewTexture(p.Planes(0, 0), nil)), "empty"},
		{errOf(cuda.NewTexture(cuda.Reshape(cudatest.Upload(r, 1.5), 1), nil)), "no texel"},
		{errOf(cuda.NewTexture(cuda.Reshape(cudatest.Upload[float32](r, 1), 1), &cuda.TextureOptions{Interpolate: true})), "by index"},
		{errOf(cuda.NewTexture[int32](nil, nil)), "nil"},
		{errOf(cuda.NewSurface(a)), "ImageOptions.Surface"},
		{errOf(cuda.NewSurface[int32](nil)), "nil"},
		{errOf(r.Cu.WrapTexture(0, cuda.Owned())), "nil"},
		{r.S.Launch(one, r.Kernel("count").With(none)), "nil"},
	} {
		fails(t, c.err, cuda.ErrInvalid, c.word)
	}
	r.OK(a.Close())
	fails(t, errOf(cuda.NewTexture(a, nil)), cuda.ErrClosed)
}
