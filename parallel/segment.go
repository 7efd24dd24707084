package parallel

import (
	"math/bits"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

// An Option changes what a reduction, a scan or a sort does. The zero Option changes nothing.
type Option struct {
	_ [0]func()

	segments   segmentation
	descending bool
}

// RowsOf makes a call work on each row by itself, where a row is length consecutive elements.
func RowsOf(length int) Option { return Option{segments: segmentation{rows: true, length: length}} }

// Segments makes a call work on each segment by itself. Segment i has the elements from offsets[i] up to offsets[i+1],
// so it may be empty. The offsets must start with 0, never decrease, and end with the number of elements. If they do not,
// the command fails with a [launch.FaultError].
func Segments(offsets launch.Span[int]) Option {
	return Option{segments: segmentation{offsets: input("offsets", offsets)}}
}

// Descending makes a sort put the greatest element first. Equal elements still keep their order.
func Descending() Option { return Option{descending: true} }

// A segmentation cuts an array into rows, or at some offsets, or not at all.
type segmentation struct {
	rows    bool
	length  int
	offsets array
}

func (g *segmentation) exists() bool { return g.rows || g.offsets.exists() }

// count returns the segments of n elements.
func (g *segmentation) count(n int) int {
	switch {
	case g.rows:
		return n / max(g.length, 1)
	case g.offsets.exists():
		return g.offsets.len() - 1
	}
	return 1
}

// sortOptions returns what the options say about sorting an array.
func sortOptions(opts []Option, a array) (g segmentation, descending bool, err error) {
	for _, o := range opts {
		descending = descending || o.descending
		if o.segments.exists() {
			if g.exists() {
				err = failure.Invalidf("opts has more than one of RowsOf and Segments")
			}
			g = o.segments
		}
	}
	switch {
	case g.rows && (g.length <= 0 || a.len()%g.length != 0):
		err = failure.Invalidf("%s has %d elements, which is no whole number of rows of %d", a.name, a.len(), g.length)
	case g.offsets.exists() && g.offsets.len() == 0:
		err = failure.Invalidf("offsets is empty, and needs one element more than there are segments")
	}
	return g, descending, err
}

// segmentsOf is [sortOptions] for any other call.
func segmentsOf(opts []Option, a array) (segmentation, error) {
	if len(opts) == 0 {
		return segmentation{}, nil
	}
	g, descending, err := sortOptions(opts, a)
	if descending {
		err = failure.Invalidf("opts has Descending, which is only for sorts")
	}
	return g, err
}

// bounds is a segmentation as kernels take it. Without offsets, each segment has that length.
type bounds struct {
	Offsets []int
	Length  int
}

// boundsOf returns the bounds of n elements, after a step that checks them.
func (s *steps) boundsOf(g segmentation, n int) boundsArg {
	if g.rows {
		return boundsArg{Length: g.length}
	}
	if g.offsets.exists() {
		s.launchIn(launch.Over(g.offsets.len()), checkOffsetsCall(as[int](g.offsets), n))
	}
	return boundsArg{Offsets: as[int](g.offsets), Length: max(n, 1)}
}

//gust:kernel
func checkOffsets(offsets []int, n int) {
	i := kernel.Global().X
	switch {
	case i >= len(offsets):
	case i == 0 && offsets[i] != 0:
		panic("offsets must start with 0")
	case i == len(offsets)-1 && offsets[i] != n:
		panic("offsets must end with the number of elements")
	case i > 0 && offsets[i] < offsets[i-1]:
		panic("offsets must not decrease")
	}
}

// A segment is the elements from start up to end.
type segment struct{ index, start, end int }

// cuts reports whether n elements may have more than one segment.
func (b bounds) cuts(n int) bool { return len(b.Offsets) > 0 || b.Length < n }

// around returns the segment that has an element.
func (b bounds) around(i int) segment {
	if len(b.Offsets) == 0 && i < b.Length {
		return segment{0, 0, b.Length}
	}
	if len(b.Offsets) == 0 {
		index := i / b.Length
		return segment{index, index * b.Length, (index + 1) * b.Length}
	}
	low, high := 0, len(b.Offsets)-1
	for high-low > 1 {
		middle := (low + high) / 2
		if b.Offsets[middle] <= i {
			low = middle
		} else {
			high = middle
		}
	}
	return segment{low, b.Offsets[low], max(b.Offsets[high], i+1)} // wrong offsets must not make a caller's loop endless
}

// marks says which elements are the last of their segment, and gives each such end a slot for its result.
type marks []mark

// A mark is a word of [marks].
type mark struct {
	Slot int    // for its first end; the others have the next slots
	Ends uint32 // a bit for each element
}

const marksInWord = 32

// from returns the ends from an element to the end of its word, with the slot of the first. An element that
// does not exist gets any answer.
//
//gust:nobounds
func (m marks) from(i int) mark {
	word, bit := m[min(uint(i)/marksInWord, uint(len(m)-1))], uint32(i)%marksInWord
	return mark{word.Slot + bits.OnesCount32(word.Ends&(1<<bit-1)), word.Ends >> bit}
}

// marksOf returns the marks of n elements, of which there must be some. A segment's slot is its index, unless an earlier
// one in the same word is empty.
func (s *steps) marksOf(b boundsArg, n int) launch.Span[mark] {
	m := as[mark](scratch[mark](s, divideUp(n, marksInWord)))
	if s.err == nil {
		s.launchIn(launch.Over(m.Len()), markEndsCall(m, b, n))
	}
	return m
}

//gust:kernel
func markEnds(m marks, b bounds, n int) {
	word := kernel.Global().X
	if word >= len(m) {
		return
	}
	var ends uint32
	first, slot := word*marksInWord, 0
	for i := first; i < min(first+marksInWord, n); {
		g := b.around(i)
		if i == first {
			slot = g.index
		}
		ends |= 1 << uint(g.end-1-first)
		i = g.end
	}
	m[word] = mark{slot, ends}
}
