package memory

import (
	"errors"
	"math"
	"os"
	"reflect"
	"testing"
	"unsafe"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
)

type words struct{ View[uint32] }

func regionOver(data []uint32) Region {
	object := new(lifetime.Domain).NewRoot(lifetime.Spec{Kind: "buffer"}, nil)
	return Region{Lifetime: object, Address: 1000, Host: unsafe.Pointer(&data[0]), Size: 4 * len(data)}
}

func TestSlice(t *testing.T) {
	data := make([]uint32, 5)
	r := regionOver(data)
	middle, end := Slice[uint32](r, 1, 3), Slice[uint32](r, 5, 5)
	if middle.Address != 1004 || Len[uint32](middle) != 2 || middle.Host != unsafe.Pointer(&data[1]) {
		t.Errorf("got %+v", middle)
	}
	if end.Err != nil || end.Size != 0 || end.Host != r.Host {
		t.Errorf("the empty view at the end is %+v", end)
	}
	if middle.Overlaps(Slice[uint32](r, 3, 5)) || !middle.Overlaps(Slice[uint32](r, 2, 5)) {
		t.Error("the overlap is off by one")
	}
	for _, bounds := range [][2]int{{-1, 0}, {2, 1}, {0, 6}, {0, math.MaxInt}} {
		invalid(t, Slice[uint32](Slice[uint32](r, bounds[0], bounds[1]), 0, 0).Err, "5 elements of "+r.String())
	}
}

func TestRegionOf(t *testing.T) {
	for _, s := range []Span{nil, (*words)(nil), new(words)} {
		invalid(t, RegionOf(s).Err, "nil")
	}
	r := regionOver(make([]uint32, 1))
	allocations := testing.AllocsPerRun(10, func() {
		if w := (words{ViewOf[uint32](r)}); RegionOf(&w) != r {
			t.Error("got another region")
		}
	})
	if allocations != 0 || ElementOf(new(words)) != reflect.TypeFor[uint32]() {
		t.Errorf("a view on the stack cost %v allocations, or has the wrong type", allocations)
	}
}

func TestSize(t *testing.T) {
	type padded struct {
		_ byte
		_ [2]int32
	}
	if size, err := Size[padded](3); size != 36 || err != nil {
		t.Errorf("got %d, %v", size, err)
	}
	invalid(t, errOf(Size[int32](math.MaxInt/4+1)), "possible")
	invalid(t, errOf(Size[[0]int](1)), "no size")
	for _, value := range []any{"", new(int), []int{}, map[int]int{}, make(chan int), func() {}, unsafe.Pointer(nil), [1]error{}, struct{ _ [0]*int }{}} {
		invalid(t, CheckPlain(reflect.TypeOf(value)), "Go pointer")
	}
}

func TestPages(t *testing.T) {
	page := os.Getpagesize()
	for size, want := range map[int]int{1: page, page: page, page + 1: 2 * page} {
		pages, err := Pages(size)
		if err != nil || len(pages) != want || uintptr(unsafe.Pointer(&pages[0]))%uintptr(page) != 0 {
			t.Fatalf("%d bytes take %d at %p: %v", size, len(pages), pages, err)
		}
		if again, err := PagesOf(pages[:size]); len(again) != want || err != nil {
			t.Errorf("%d bytes are said to lie in %d: %v", size, len(again), err)
		}
		invalid(t, errOf(PagesOf(pages[1:])), "starts 1 bytes")
		invalid(t, errOf(PagesOf(pages[:want-1:want-1])), "capacity")
	}
	if _, err := Pages(math.MaxInt); !errors.Is(err, failure.ErrOutOfMemory) {
		t.Errorf("got %v for more than the host has", err)
	}
}
