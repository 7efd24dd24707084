package backend

import (
	"bytes"

	"github.com/gustgpu/gust/internal/core/memory"
)

// A pattern of several words is set a word at a time, which takes about a nanosecond for
// each element. Beyond deviceSeed elements it is faster to copy within the device, and beyond
// hostSeed to copy from a bounce buffer to the host.
const deviceSeed, hostSeed = 4 << 10, 128 << 10

// maxSetPlanes is how many planes are set one by one. The others are copied from these, so
// that a fill of many planes stays far below [StreamDepth] operations.
const maxSetPlanes = 8

// Word returns the start of a pattern that the device can set at once at an address, and
// whether the pattern only repeats that word.
func (info *Info) Word(pattern []byte, address uint64) (word []byte, repeats bool) {
	size := info.MaxPattern
	for (uint64(len(pattern))|address)%uint64(size) != 0 {
		size /= 2
	}
	return pattern[:size], bytes.Equal(pattern[size:], pattern[:len(pattern)-size])
}

// FillNeedsBounce reports whether a fill must go through a bounce buffer. No device can set
// an image, and copies within the host would block their caller.
func (info *Info) FillNeedsBounce(r *memory.Rect, pattern []byte) bool {
	if r.Host == nil {
		return r.Image != nil
	}
	_, repeats := info.Word(pattern, r.Address|uint64(r.Row))
	return !repeats && (!r.Dense() || r.Bytes()/len(pattern) > hostSeed)
}

// Fill emits operations that repeat a pattern over r, which is not empty. The bounce buffer
// is the zero Region unless [Info.FillNeedsBounce] asks for one.
func (e *Encoder) Fill(r memory.Rect, pattern []byte, bounce memory.Region) error {
	word, repeats := e.Info.Word(pattern, r.Address|uint64(r.Row))
	switch {
	case bounce.Size > 0:
		if err := e.fillRow(bounce, pattern); err != nil {
			return err
		}
		return e.CopyThrough(&r, nil, bounce)
	case r.Dense():
		return e.fillRow(r.Region, pattern)
	case repeats && e.Info.Features&RowFills != 0:
		return e.setPlanes(r, word)
	}
	return e.spread(r, pattern)
}

// fillRow sets the start of r, and doubles that until it covers r.
func (e *Encoder) fillRow(r memory.Region, pattern []byte) (err error) {
	word, repeats := e.Info.Word(pattern, r.Address)
	if repeats {
		return e.set(r.Address, r.Size, 1, 0, word)
	}
	elements := 1
	switch {
	case r.Host != nil:
		elements = r.Size / len(pattern)
	case e.Info.Features&RowFills != 0:
		elements = min(r.Size/len(pattern), deviceSeed)
	}
	// The words of the pattern are set as the columns of a table.
	for i := 0; i < len(pattern) && err == nil; i += len(word) {
		err = e.set(r.Address+uint64(i), len(word), elements, len(pattern), pattern[i:i+len(word)])
	}
	for done := elements * len(pattern); done < r.Size && err == nil; done *= 2 {
		n := min(done, r.Size-done)
		err = e.Copy(memory.RowOf(memory.Slice[byte](r, done, done+n)), memory.RowOf(memory.Slice[byte](r, 0, n)))
	}
	return err
}

// spread fills the first row of r, and doubles that until it covers r.
func (e *Encoder) spread(r memory.Rect, pattern []byte) error {
	err := e.fillRow(r.Part(memory.Box{Width: r.Width, Height: 1, Depth: 1}).Region, pattern)
	for y := 1; y < r.Height && err == nil; y *= 2 {
		err = e.repeat(r, memory.Box{Y: y, Width: r.Width, Height: min(y, r.Height-y), Depth: 1})
	}
	if err != nil {
		return err
	}
	return e.doublePlanes(r, 1)
}

// doublePlanes doubles the planes of r that are filled already, until they cover r.
func (e *Encoder) doublePlanes(r memory.Rect, filled int) (err error) {
	for z := filled; z < r.Depth && err == nil; z *= 2 {
		err = e.repeat(r, memory.Box{Z: z, Width: r.Width, Height: r.Height, Depth: min(z, r.Depth-z)})
	}
	return err
}

// repeat copies to a part of r from the box of the same size at the corner of r.
func (e *Encoder) repeat(r memory.Rect, part memory.Box) error {
	return e.Copy(r.Part(part), r.Part(memory.Box{Width: part.Width, Height: part.Height, Depth: part.Depth}))
}

// setPlanes fills r with one word, on a device with [RowFills].
func (e *Encoder) setPlanes(r memory.Rect, word []byte) error {
	if r.Plane == r.Row*r.Height { // the rows go on evenly from plane to plane
		return e.set(r.Address, r.Width, r.Height*r.Depth, r.Row, word)
	}
	planes := r.Depth
	if r.Host == nil { // a copy within the host would block its caller
		planes = min(planes, maxSetPlanes)
	}
	for z := range planes {
		if err := e.set(r.Address+uint64(z*r.Plane), r.Width, r.Height, r.Row, word); err != nil {
			return err
		}
	}
	return e.doublePlanes(r, planes)
}

// set emits one operation, for rows of width bytes that start pitch bytes apart.
func (e *Encoder) set(address uint64, width, rows, pitch int, word []byte) error {
	op := &e.op
	op.Kind = Fill
	if rows > 1 {
		op.Kind = FillRows
	}
	op.Dst, op.Pattern = Place{Address: address, Pitch: pitch}, word
	op.Size, op.Extent = width, [3]int{width, rows, 1}
	return e.Emit(op)
}
