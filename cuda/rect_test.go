package cuda_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/launch"
)

// solid is a rectangle of any kind of memory, and what it should hold.
type solid[T comparable] struct {
	kind  string
	size  [3]int
	view  func(from, size [3]int) cuda.Rect[T]
	read  func() []T
	model []T
}

type cuttable[T, R any] interface {
	cuda.Rect[T]
	Columns(i, j int) R
	Rows(i, j int) R
	Planes(i, j int) R
	Write(context.Context, *cuda.Stream, []T, ...int) error
	Read(context.Context, *cuda.Stream, []T, ...int) error
}

func viewsOf[T any, R cuttable[T, R]](whole R) func(from, size [3]int) cuda.Rect[T] {
	return func(from, size [3]int) cuda.Rect[T] {
		return whole.Planes(from[2], from[2]+size[2]).Columns(from[0], from[0]+size[0]).Rows(from[1], from[1]+size[1])
	}
}

func noiseOf[T any](seed byte, n int) []T {
	values := make([]T, n)
	copy(memory.Bytes(values), noise(seed, n*memory.SizeOf[T]()))
	return values
}

func solidOf[T comparable, R cuttable[T, R]](r *cudatest.Rig, kind string, whole R) *solid[T] {
	w, h, d := whole.Size()
	model := noiseOf[T](kind[0]+kind[1], w*h*d)
	r.OK(whole.Write(r.Ctx, r.S, model), r.S.Wait(r.Ctx))
	return &solid[T]{kind, [3]int{w, h, d}, viewsOf[T](whole), func() []T {
		got := make([]T, len(model))
		r.OK(whole.Read(r.Ctx, r.S, got))
		return got
	}, model}
}

func pinnedSolid[T comparable](r *cudatest.Rig, w, h, d int) *solid[T] {
	p := cudatest.Keep(cuda.AllocPinned[T](r.Cu, w*h*d))(r.T)
	copy(p.Data(), noiseOf[T](byte(w), p.Len()))
	return &solid[T]{"pinned", [3]int{w, h, d}, viewsOf[T](cuda.Reshape(p, w, h, d)), p.Data, slices.Clone(p.Data())}
}

// linearSolids returns a solid of each kind of memory that holds any type.
func linearSolids[T comparable](r *cudatest.Rig) []*solid[T] {
	return []*solid[T]{
		solidOf[T](r, "pitched", cudatest.Keep(cuda.AllocPitched[T](r.Cu, 13, 7, 5))(r.T)),
		solidOf[T](r, "buffer", cuda.Reshape(cudatest.Keep(cuda.Alloc[T](r.Cu, 9*8*4))(r.T), 9, 8, 4)),
		solidOf[T](r, "managed", cuda.Reshape(cudatest.Keep(cuda.AllocManaged[T](r.Cu, 9*6*6))(r.T), 9, 6, 6)),
		pinnedSolid[T](r, 9, 6, 4), pinnedSolid[T](r, 11, 9, 5),
	}
}

func allSolids[T comparable](r *cudatest.Rig) []*solid[T] {
	solids := linearSolids[T](r)
	for _, size := range [][]int{{10, 6, 4}, {12, 7}, {17}} {
		solids = append(solids, solidOf[T](r, fmt.Sprint("array", size), cudatest.Keep(cuda.AllocImage[T](r.Cu, nil, size...))(r.T)))
	}
	return solids
}

// each visits the cells of a view, with their index in the model and in the view.
func (s *solid[T]) each(from, size [3]int, visit func(cell *T, i int)) {
	for i := range size[0] * size[1] * size[2] {
		x, y, z := from[0]+i%size[0], from[1]+i/size[0]%size[1], from[2]+i/size[0]/size[1]
		visit(&s.model[(z*s.size[1]+y)*s.size[0]+x], i)
	}
}

func (s *solid[T]) check(t *testing.T, what string) {
	t.Helper()
	if !slices.Equal(s.read(), s.model) {
		t.Fatalf("%s is wrong after %s", s.kind, what)
	}
}

// anySize favours whole dimensions, which take other paths than parts do.
func anySize(random *rand.Rand, a, b [3]int) (size [3]int) {
	for i := range size {
		most := min(a[i], b[i])
		size[i] = min(most, 1+random.IntN(most*3/2))
	}
	return size
}

func (s *solid[T]) anyCorner(random *rand.Rand, size [3]int) (from [3]int) {
	for i := range from {
		from[i] = random.IntN(s.size[i] - size[i] + 1)
	}
	return from
}

// copyAll copies views between every pair, behind a gate: none may block the host.
func copyAll[T comparable](t *testing.T, r *cudatest.Rig, dsts, srcs []*solid[T]) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, dst := range dsts {
		for _, src := range srcs {
			if dst == src {
				continue
			}
			open := r.Gate(r.S)
			for range 3 {
				size := anySize(random, dst.size, src.size)
				to, from := dst.anyCorner(random, size), src.anyCorner(random, size)
				if err := cuda.CopyRect(r.S, dst.view(to, size), src.view(from, size)); err != nil {
					t.Fatalf("%v from %s at %v to %s at %v: %v", size, src.kind, from, dst.kind, to, err)
				}
				var values []T
				src.each(from, size, func(cell *T, _ int) { values = append(values, *cell) })
				dst.each(to, size, func(cell *T, i int) { *cell = values[i] })
			}
			open()
			r.OK(r.S.Wait(r.Ctx))
			dst.check(t, "copies from "+src.kind)
		}
	}
}

func TestCopyRectBetweenEveryKindOfMemory(t *testing.T) {
	r := cudatest.New(t)
	texels, triples := allSolids[[2]uint16](r), linearSolids[[3]byte](r)
	copyAll(t, r, texels, texels)
	copyAll(t, r, triples, triples)
}

func fillAll[T comparable](t *testing.T, r *cudatest.Rig, solids []*solid[T], values ...T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, dst := range solids {
		for _, value := range values {
			open := r.Gate(r.S)
			size := anySize(random, dst.size, dst.size)
			from := dst.anyCorner(random, size)
			r.OK(cuda.FillRect(r.S, dst.view(from, size), value))
			dst.each(from, size, func(cell *T, _ int) { *cell = value })
			open()
			r.OK(r.S.Wait(r.Ctx))
			dst.check(t, fmt.Sprintf("a fill of %v at %v with %v", size, from, value))
		}
	}
}

func TestFillRectOfEveryKindOfMemory(t *testing.T) {
	r := cudatest.New(t)
	fillAll(t, r, allSolids[uint8](r), 1, 2)
	fillAll(t, r, allSolids[int16](r), -300, 4)
	fillAll(t, r, allSolids[[4]uint32](r), [4]uint32{1, 2, 3, 4}, [4]uint32{7, 7, 7, 7}, [4]uint32{0, 0, 0, 9})
	fillAll(t, r, linearSolids[[3]byte](r), [3]byte{1, 2, 3}, [3]byte{5, 5, 5})
	fillAll(t, r, linearSolids[[3]uint16](r), [3]uint16{1, 2, 3})
}

func TestWideFillDoesNotBlock(t *testing.T) {
	for _, n := range []int{3, 5001, 300_001} {
		testWideFill(t, n)
	}
}

func testWideFill(t *testing.T, n int) {
	r := cudatest.New(t)
	value := [3]uint32{1, 2, 3}
	pinned, device := cudatest.Keep(cuda.AllocPinned[[3]uint32](r.Cu, n+2))(t), cudatest.Upload(r, make([][3]uint32, n+2)...)
	open := r.Gate(r.S)
	r.OK(cuda.Fill(r.S, pinned.Slice(1, n+1), value), cuda.Fill(r.S, device.Slice(1, n+1), value))
	r.Pending(r.S.Wait)
	open()
	want := slices.Concat([][3]uint32{{}}, slices.Repeat([][3]uint32{value}, n), [][3]uint32{{}})
	equal(t, cudatest.Download(r, device), want...)
	equal(t, pinned.Data(), want...)
}

// These exceed the device memory that an operation borrows, and end it within a row.
func TestLargeDetours(t *testing.T) {
	r := cudatest.New(t)
	const w, h, d = 1001, 700, 7
	src, dst := pinnedSolid[uint32](r, w+1, h, d), pinnedSolid[uint32](r, w+2, h, d)
	size := [3]int{w, h, d}
	r.OK(cuda.CopyRect(r.S, dst.view([3]int{2}, size), src.view([3]int{}, size)), r.S.Wait(r.Ctx))
	for row := range h * d {
		copy(dst.model[row*(w+2)+2:][:w], src.model[row*(w+1):])
	}
	dst.check(t, "the copy")

	array, got := cudatest.Keep(cuda.AllocImage[uint32](r.Cu, nil, w, h, d))(t), make([]uint32, w*h*d)
	r.OK(cuda.FillRect(r.S, array, 77), array.Read(r.Ctx, r.S, got))
	equal(t, got, slices.Repeat([]uint32{77}, len(got))...)
}

func testStrides[R cuttable[uint16, R]](r *cudatest.Rig, whole R) {
	w, h, d := whole.Size()
	inner := whole.Columns(1, w).Rows(0, h-1)
	w, h = w-1, h-1
	row, plane := w+3, (w+3)*h+5
	src := noiseOf[uint16](9, (d-1)*plane+(h-1)*row+w)
	dense, wide := make([]uint16, w*h*d), make([]uint16, row*h*d)
	r.OK(inner.Write(r.Ctx, r.S, src, row, plane), inner.Read(r.Ctx, r.S, dense), inner.Read(r.Ctx, r.S, wide, row))
	for i := range h * d {
		want := src[i/h*plane+i%h*row:][:w]
		equal(r.T, dense[i*w:][:w], want...)
		equal(r.T, wide[i*row:][:row], append(slices.Clone(want), 0, 0, 0)...)
	}
}

func TestStridedSlices(t *testing.T) {
	r := cudatest.New(t)
	for _, size := range [][]int{{5, 4}, {6, 3, 2}, {302, 200, 3}, {1000, 333, 5}} {
		testStrides(r, cudatest.Keep(cuda.AllocPitched[uint16](r.Cu, size...))(t))
		testStrides(r, cudatest.Keep(cuda.AllocImage[uint16](r.Cu, nil, size...))(t))
	}
}

func TestCopyRectWithinOneAllocation(t *testing.T) {
	r := cudatest.New(t)
	for _, s := range allSolids[uint8](r)[:6] {
		size := [3]int{4, 3, 2}
		fails(t, cuda.CopyRect(r.S, s.view([3]int{3, 2, 1}, size), s.view([3]int{}, size)), cuda.ErrInvalid, "overlap")
		r.OK(cuda.CopyRect(r.S, s.view([3]int{4}, size), s.view([3]int{}, size)), r.S.Wait(r.Ctx))
		var values []uint8
		s.each([3]int{}, size, func(cell *uint8, _ int) { values = append(values, *cell) })
		s.each([3]int{4}, size, func(cell *uint8, i int) { *cell = values[i] })
		s.check(t, "a copy between neighbouring columns")

		end := s.view(s.size, [3]int{})
		r.OK(cuda.CopyRect(r.S, end, end), cuda.FillRect(r.S, end, 1))
	}
}

func TestKernelTakesPitchedMemory(t *testing.T) {
	r := cudatest.New(t)
	number := memoryKernels(r)("number")
	p := cudatest.Keep(cuda.AllocPitched[uint32](r.Cu, 3, 3))(t)
	pitch, plane := p.PitchBytes()
	if pitch <= 12 || plane != 3*pitch {
		t.Errorf("the pitches are %d and %d", pitch, plane)
	}
	wrapped := cudatest.Keep(cuda.WrapPitched[uint32](r.Cu, p.Handle(), pitch, cuda.Borrowed(), 3, 3))(t)
	got := make([]uint32, 9)
	r.OK(cuda.FillRect(r.S, p, 7), r.S.Launch(launch.Grid(1).Block(2, 2), number.With(p.Rows(1, 3).Columns(1, 3), pitch)), wrapped.Read(r.Ctx, r.S, got))
	equal(t, got, 7, 7, 7, 7, 0, 1, 7, 10, 11)
}

func TestRectMistakes(t *testing.T) {
	r := cudatest.New(t)
	p, a := cudatest.Keep(cuda.AllocPitched[int32](r.Cu, 4, 3))(t), cudatest.Keep(cuda.AllocImage[int32](r.Cu, nil, 4, 2))(t)
	pinned := cudatest.Keep(cuda.AllocPinned[int32](r.Cu, 12))(t)
	var noPitched *cuda.Pitched[int32]
	var noImage *cuda.Image[int32]
	for _, c := range []struct {
		err  error
		word string
	}{
		{cuda.CopyRect(r.S, p, a), "4×3×1 elements and the source has 4×2×1"},
		{cuda.CopyRect(r.S, p.Rows(1, 4).Columns(0, 1), a), "[1:4] is out of range for 3 rows"},
		{cuda.FillRect(r.S, a.Columns(3, 2), 0), "4 columns"},
		{a.Planes(-1, 1).Read(r.Ctx, r.S, nil), "1 planes"},
		{cuda.FillRect(r.S, cuda.Reshape(pinned, 5, 2), 0), "[5 2]"},
		{cuda.FillRect(r.S, cuda.Reshape(pinned), 0), "dimensions"},
		{cuda.FillRect(r.S, noPitched.Rows(0, 0), 0), "nil"},
		{cuda.FillRect(r.S, noImage.Rows(0, 0), 0), "nil"},
		{cuda.FillRect[int32](r.S, nil, 0), "nil"},
		{cuda.Fill[struct{}](r.S, nil, struct{}{}), "nil"},
		{cuda.FillRect(nil, a, 0), "nil"},
		{cuda.CopyRect(nil, p.Rows(0, 2), a), "nil"},
		{p.Write(r.Ctx, r.S, make([]int32, 13)), "13 elements, not 12"},
		{p.Write(r.Ctx, r.S, make([]int32, 13), 5), "needs 14"},
		{p.Read(r.Ctx, r.S, make([]int32, 12), 3), "less than a row"},
		{cuda.Reshape(pinned, 4, 3).Read(r.Ctx, r.S, make([]int32, 12)), "Pinned.Data"},
		{p.Rows(0, 3).Close(), "view"},
		{a.Rows(0, 2).Close(), "view"},
		{errOf(cuda.AllocPitched[int32](r.Cu, 4, -1)), "possible"},
		{errOf(cuda.AllocPitched[int32](r.Cu, 1<<30, 1<<30, 1<<30)), "possible"},
		{errOf(cuda.AllocPitched[string](r.Cu, 1)), "Go pointer"},
		{errOf(cuda.WrapPitched[int32](r.Cu, p.Handle(), 12, cuda.Borrowed(), 4, 3)), "count bytes"},
		{errOf(cuda.WrapPitched[int32](r.Cu, p.Handle(), 1<<62, cuda.Borrowed(), 4, 3)), "possible"},
		{errOf(cuda.AllocImage[[3]byte](r.Cu, nil, 4)), "no texel"},
		{errOf(cuda.AllocImage[float64](r.Cu, nil, 4)), "no texel"},
		{errOf(cuda.AllocImage[byte](r.Cu, nil, 4, 0)), "empty"},
		{errOf(cuda.AllocImage[byte](r.Cu, nil, 1<<20, 2)), "largest"},
		{errOf(cuda.AllocImage[byte](r.Cu, &cuda.ImageOptions{Layered: true}, 4)), "layers"},
		{errOf(cuda.AllocImage[byte](nil, nil, 4)), "nil"},
		{errOf(cuda.WrapImage[int16](r.Cu, a.Handle(), cuda.Owned())), "4 bytes"},
		{errOf(cuda.WrapImage[int32](r.Cu, 0, cuda.Owned())), "nil"},
	} {
		fails(t, c.err, cuda.ErrInvalid, c.word)
	}
	r.OK(cuda.FillRect(r.S, a, 1), a.Close(), p.Close())
	fails(t, cuda.CopyRect(r.S, p.Rows(0, 2), a), cuda.ErrClosed)
	fails(t, a.Read(r.Ctx, r.S, make([]int32, 8)), cuda.ErrClosed, a.String())
}

func TestWrapImage(t *testing.T) {
	r := cudatest.New(t)
	type colour struct{ R, G, B, A uint8 }
	handle := cudatest.Must(r.Cu.Lib().Array3DCreate(&driver.Array3DDescriptor{Width: 2, Height: 1, Format: driver.ADFormatUnsignedInt8, NumChannels: 4}))(t)
	owned := cudatest.Keep(cuda.WrapImage[[4]uint8](r.Cu, handle, cuda.Owned()))(t)
	borrowed, got := cudatest.Keep(cuda.WrapImage[colour](r.Cu, handle, cuda.Borrowed()))(t), make([]colour, 2)
	r.OK(owned.Write(r.Ctx, r.S, [][4]uint8{{1, 2, 3, 4}, {5, 6, 7, 8}}), borrowed.Read(r.Ctx, r.S, got))
	equal(t, got, colour{1, 2, 3, 4}, colour{5, 6, 7, 8})
}

func TestLayeredImage(t *testing.T) {
	r := cudatest.New(t)
	a, err := cuda.AllocImage[uint8](r.Cu, &cuda.ImageOptions{Layered: true}, 2, 3)
	if isSoftware(r.Cu) {
		fails(t, err, errors.ErrUnsupported)
	}
	needHardware(t, r.Cu)
	got := make([]uint8, 2)
	r.OK(cudatest.Keep(a, err)(t).Write(r.Ctx, r.S, []uint8{1, 2, 3, 4, 5, 6}), a.Planes(1, 2).Read(r.Ctx, r.S, got))
	equal(t, got, 3, 4)
}
