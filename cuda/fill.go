package cuda

import (
	"bytes"
	"encoding/binary"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/launch"
)

// Fill submits work that sets every element of dst to value.
func Fill[T any](s *Stream, dst launch.Span[T], value T) error {
	return s.submitFill(rowOf(memory.RegionOf(dst)), memory.Bytes([]T{value}))
}

// FillRect is [Fill] for a [Pitched] or an [Image]. It leaves the gaps between rows alone.
func FillRect[T any](s *Stream, dst Rect[T], value T) error {
	return s.submitFill(rectOf(dst), memory.Bytes([]T{value}))
}

// A pattern of several words is set a word at a time, which takes about a
// nanosecond for each. Beyond these numbers of elements, copies are faster: within
// the device, and from an allocation there to the host.
const deviceSeed, hostSeed = 4 << 10, 128 << 10

func (s *Stream) submitFill(r rect, pattern []byte) error {
	dst := r.use(memory.Overwrite)
	if s == nil || r.Err != nil || r.Bytes() == 0 { // the pattern may be empty too
		return s.submitOn("fill", func() error { return nil }, dst)
	}
	switch word, repeats := wordOf(pattern, r.Address|uint64(r.Row)); {
	case r.dense() && (repeats || r.Host == nil || r.Bytes()/len(pattern) <= hostSeed):
		return s.submitOn("fill", func() error { return s.fillRegion(r.Region, pattern) }, dst)
	case r.array == 0 && repeats:
		return s.submitOn("fill", func() error { return s.memsetRect(r, pattern[:word]) }, dst)
	case r.array == 0 && r.Host == nil:
		return s.submitOn("fill", func() error { return s.spread(r, pattern) }, dst)
	}
	// The driver cannot set an image, and copies within the host would block.
	bounce, err := s.bounce("fill", r.Bytes(), len(pattern))
	if err != nil {
		return err
	}
	defer bounce.Lifetime.Close()
	return s.submitOn("fill", func() error {
		if err := s.fillRegion(bounce, pattern); err != nil {
			return err
		}
		return inParts(r.Box, bounce, func(part memory.Box, stop rect) error { return s.copyRect(r.part(part), stop) })
	}, dst, reading(bounce))
}

// wordOf returns the size of the words in which the driver can set pattern at
// address, and whether they are all the same.
func wordOf(pattern []byte, address uint64) (size int, repeats bool) {
	size = 4
	for (uint64(len(pattern))|address)%uint64(size) != 0 {
		size /= 2
	}
	return size, bytes.Equal(pattern[size:], pattern[:len(pattern)-size])
}

// fillRegion repeats pattern over r in the fastest way for its kind of memory.
func (s *Stream) fillRegion(r memory.Region, pattern []byte) error {
	address, done := driver.DevicePtr(r.Address), r.Size
	if _, repeats := wordOf(pattern, r.Address); !repeats && r.Host == nil {
		done = min(done, deviceSeed*len(pattern))
	}
	err := s.fill(address, done, pattern)
	for ; err == nil && done < r.Size; done *= 2 {
		err = s.core.lib.MemcpyDtoDAsync(address+driver.DevicePtr(done), address, uint64(min(done, r.Size-done)), s.handle)
	}
	return err
}

// fill repeats pattern over size bytes of any memory. The driver repeats only one
// word, so the words of a wider pattern are set as the columns of a table.
func (s *Stream) fill(address driver.DevicePtr, size int, pattern []byte) error {
	word, repeats := wordOf(pattern, uint64(address))
	if repeats {
		return s.memset(address, size, pattern[:word])
	}
	for i := 0; i < len(pattern); i += word {
		if err := s.memsetRows(address+driver.DevicePtr(i), len(pattern), word, size/len(pattern), pattern[i:i+word]); err != nil {
			return err
		}
	}
	return nil
}

// spread fills the first row of r, and doubles it until it covers r.
func (s *Stream) spread(r rect, pattern []byte) error {
	err := s.fillRegion(r.part(memory.Box{Width: r.Width, Height: 1, Depth: 1}).Region, pattern)
	double := func(size, to memory.Box) error {
		to.Width, to.Height, to.Depth = size.Width, size.Height, size.Depth
		return s.copyRect(r.part(to), r.part(size))
	}
	for y := 1; err == nil && y < r.Height; y *= 2 {
		err = double(memory.Box{Width: r.Width, Height: min(y, r.Height-y), Depth: 1}, memory.Box{Y: y})
	}
	for z := 1; err == nil && z < r.Depth; z *= 2 {
		err = double(memory.Box{Width: r.Width, Height: r.Height, Depth: min(z, r.Depth-z)}, memory.Box{Z: z})
	}
	return err
}

func (s *Stream) memsetRect(r rect, word []byte) error {
	rows, planes := r.Height, r.Depth
	if r.Plane == r.Row*rows { // the rows go on evenly from plane to plane
		rows, planes = rows*planes, 1
	}
	for z := range planes {
		if err := s.memsetRows(driver.DevicePtr(r.Address+uint64(z*r.Plane)), r.Row, r.Width, rows, word); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stream) memset(address driver.DevicePtr, size int, word []byte) error {
	switch n := uint64(size / len(word)); len(word) {
	case 1:
		return s.core.lib.MemsetD8Async(address, word[0], n, s.handle)
	case 2:
		return s.core.lib.MemsetD16Async(address, binary.NativeEndian.Uint16(word), n, s.handle)
	default:
		return s.core.lib.MemsetD32Async(address, binary.NativeEndian.Uint32(word), n, s.handle)
	}
}

// memsetRows is memset for rows of width bytes, which start pitch bytes apart.
func (s *Stream) memsetRows(address driver.DevicePtr, pitch, width, rows int, word []byte) error {
	switch n := uint64(width / len(word)); len(word) {
	case 1:
		return s.core.lib.MemsetD2D8Async(address, uint64(pitch), word[0], n, uint64(rows), s.handle)
	case 2:
		return s.core.lib.MemsetD2D16Async(address, uint64(pitch), binary.NativeEndian.Uint16(word), n, uint64(rows), s.handle)
	default:
		return s.core.lib.MemsetD2D32Async(address, uint64(pitch), binary.NativeEndian.Uint32(word), n, uint64(rows), s.handle)
	}
}
