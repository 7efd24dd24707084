package memory

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gustgpu/gust/internal/core/failure"
)

func invalid(t *testing.T, err error, word string) {
	t.Helper()
	if !errors.Is(err, failure.ErrInvalid) || !strings.Contains(err.Error(), word) {
		t.Errorf("got error %v, want an invalid argument with %q", err, word)
	}
}

func errOf[T any](_ T, err error) error { return err }

func anyLayout(random *rand.Rand) Layout {
	l := Layout{Box: Box{Width: 1 + random.IntN(4), Height: 1 + random.IntN(4), Depth: 1 + random.IntN(3)}}
	l.Row = l.Width + random.IntN(6)
	l.Plane = l.Row*l.Height + random.IntN(6)
	return l
}

// bytesOf lists the offset of each byte of a part of l, from start.
func bytesOf(l Layout, part Box, start int) (offsets []int) {
	for z := range part.Depth {
		for y := range part.Height {
			for x := range part.Width {
				offsets = append(offsets, start+(part.Z+z)*l.Plane+(part.Y+y)*l.Row+part.X+x)
			}
		}
	}
	return offsets
}

func TestLayoutsAgreeWithTheirBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		l, other, start := anyLayout(random), anyLayout(random), random.IntN(40)
		all := bytesOf(l, l.Box, 0)
		if span := all[len(all)-1] + 1; l.Span() != span || l.Dense() != (span == len(all)) {
			t.Fatalf("%+v has the span %d, want %d", l, l.Span(), span)
		}

		shared := slices.ContainsFunc(bytesOf(other, other.Box, start), func(i int) bool { return slices.Contains(all, i) })
		if l.Overlaps(100, other, 100+uint64(start)) != shared || other.Overlaps(100+uint64(start), l, 100) != shared {
			t.Fatalf("%+v and %+v at %d: want an overlap to be %v", l, other, start, shared)
		}

		j := random.IntN(len(all) + 1)
		i := random.IntN(j + 1)
		var covered []int
		parts := 0
		for at, part := range l.Parts(i, j) {
			if parts++; at != len(covered) || parts > 5 || l.Offset(part) != all[i+at] {
				t.Fatalf("%+v [%d:%d]: part %d is %+v, after %d bytes", l, i, j, parts, part, at)
			}
			covered = append(covered, bytesOf(l, part, 0)...)
		}
		if !slices.Equal(covered, all[i:j]) {
			t.Fatalf("%+v [%d:%d]: the parts cover %v, want %v", l, i, j, covered, all[i:j])
		}
	}
}

func TestCut(t *testing.T) {
	b := Box{X: 40, Width: 12, Height: 5, Depth: 2}
	for axis, want := range map[Axis]Box{Columns: {4, 0, 0, 4, 5, 2}, Rows: {0, 1, 0, 12, 1, 2}, Planes: {0, 0, 1, 12, 5, 1}} {
		got, err := b.Cut(axis, 1, 2, 4)
		if got != want || err != nil {
			t.Errorf("the second of the %v is %+v, %v", axis, got, err)
		}
		invalid(t, errOf(b.Cut(axis, 0, 6, 4)), axis.String())
	}
}

func TestSizesThatOverflow(t *testing.T) {
	invalid(t, errOf(BoxOf[int32]([]int{1 << 31, 1 << 31, 4})), "possible")
	invalid(t, errOf(BoxOf[int32]([]int{0, math.MaxInt, math.MaxInt})), "possible")
	invalid(t, errOf(BoxOf[int32]([]int{1, 1, -1})), "possible")
	invalid(t, errOf(BoxOf[int32]([]int{1, 1, 1, 1})), "4 dimensions")
	invalid(t, errOf(Strided[int32](Box{Width: 4, Height: 5, Depth: 1}, 100, []int{1 << 62})), "needs")
}

func TestStrided(t *testing.T) {
	b := Box{Width: 6, Height: 2, Depth: 2}
	for _, c := range []struct {
		n          int
		strides    []int
		row, plane int
	}{{12, nil, 6, 12}, {15, []int{4}, 8, 16}, {14, []int{4, 7}, 8, 14}} {
		if got, err := Strided[int16](b, c.n, c.strides); err != nil || got != (Layout{b, c.row, c.plane}) {
			t.Errorf("%v gives %+v, %v", c.strides, got, err)
		}
		invalid(t, errOf(Strided[int16](b, c.n-1, c.strides)), "the slice has")
	}
	invalid(t, errOf(Strided[int16](b, 99, []int{-4})), "less than a row")
	invalid(t, errOf(Strided[int16](b, 99, []int{4, 6})), "less than a plane")
	invalid(t, errOf(Strided[int16](b, 99, []int{4, 8, 16})), "3 strides")
}

func TestPitched(t *testing.T) {
	b := Box{Width: 6, Height: 2, Depth: 2}
	if got, err := b.Pitched(8, 0, 2); err != nil || got != (Layout{b, 8, 16}) {
		t.Errorf("got %+v, %v", got, err)
	}
	invalid(t, errOf(b.Pitched(7, 0, 2)), "multiples of 2")
	invalid(t, errOf(b.Pitched(4, 0, 2)), "a row takes 6")
	invalid(t, errOf(b.Pitched(8, 12, 2)), "a plane takes 14")
}
