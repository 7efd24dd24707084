package cuda

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/failure"
	"github.com/gustgpu/gust/internal/memory"
	"github.com/gustgpu/gust/launch"
)

// Copy submits a copy from src to dst, which must be equally long and must not
// overlap. Each may be a [Buffer] or [Pinned]. For Go slices, see [Buffer.Write].
func Copy[T any](s *Stream, dst, src launch.Span[T]) error {
	to, from := memory.RegionOf(dst), memory.RegionOf(src)
	if err := checkCopy[T](to, from); err != nil {
		return fail("copy", nil, err)
	}
	if to.Host != nil && from.Host != nil && s != nil {
		return s.copyOnHost(to, from)
	}
	return s.submitOn("copy", func() error { return s.copy(to, from) }, to, from)
}

func checkCopy[T any](to, from memory.Region) error {
	switch {
	case to.Err != nil || from.Err != nil:
		return cmp.Or(to.Err, from.Err)
	case to.Size != from.Size:
		return failure.Invalidf("the destination has %d elements and the source has %d; slice one to match", memory.Len[T](to), memory.Len[T](from))
	case to.Size > 0 && to.Life.Domain() == from.Life.Domain() && to.Overlaps(from):
		return failure.Invalidf("the destination and the source overlap in %v; copy through another buffer", to.Life)
	}
	return nil
}

// copy is for regions of which at most one is on the host.
func (s *Stream) copy(to, from memory.Region) error {
	lib, size := s.core.lib, uint64(to.Size)
	switch {
	case size == 0:
		return nil
	case from.Host != nil:
		return lib.MemcpyHtoDAsync(driver.DevicePtr(to.Address), from.Host, size, s.handle)
	case to.Host != nil:
		return lib.MemcpyDtoHAsync(to.Host, driver.DevicePtr(from.Address), size, s.handle)
	}
	return lib.MemcpyDtoDAsync(driver.DevicePtr(to.Address), driver.DevicePtr(from.Address), size, s.handle)
}

// detourSize bounds the device memory that a copy between host buffers takes.
const detourSize = 16 << 20

// copyOnHost goes by way of the device. The driver would do such a copy on the
// calling thread, after waiting for the stream.
func (s *Stream) copyOnHost(to, from memory.Region) error {
	buffer, err := Alloc[byte](s.cu, min(to.Size, detourSize))
	if err != nil {
		return err
	}
	defer buffer.Close()
	detour := memory.RegionOf(buffer)
	return s.submitOn("copy", func() (err error) {
		for i := 0; i < to.Size && err == nil; i += detourSize {
			j := min(i+detourSize, to.Size)
			part := memory.Slice[byte](detour, 0, j-i)
			if err = s.copy(part, memory.Slice[byte](from, i, j)); err == nil {
				err = s.copy(memory.Slice[byte](to, i, j), part)
			}
		}
		return err
	}, to, from, detour)
}

// Fill submits work that sets every element of dst to value.
func Fill[T any](s *Stream, dst launch.Span[T], value T) error {
	r := memory.RegionOf(dst)
	return s.submitOn("fill", func() error {
		if r.Size == 0 {
			return nil
		}
		return s.fill(driver.DevicePtr(r.Address), r.Size, memory.Bytes([]T{value}))
	}, r)
}

// submitOn submits an operation that uses regions. The stream may be nil.
func (s *Stream) submitOn(op string, enqueue func() error, regions ...memory.Region) error {
	if s == nil {
		return fail(op, nil, errNil("stream"))
	}
	return fail(op, s, s.submit(func(seq uint64) error {
		for _, r := range regions {
			if r.Err != nil {
				return r.Err
			}
			if err := s.use(r.Life, seq); err != nil {
				return err
			}
		}
		return enqueue()
	}))
}

// fill repeats pattern over size bytes. The driver repeats only aligned words of
// up to four bytes, so any other pattern is set once, and doubled by copies.
func (s *Stream) fill(address driver.DevicePtr, size int, pattern []byte) error {
	unit := 4
	for len(pattern)%unit != 0 || address%driver.DevicePtr(unit) != 0 {
		unit /= 2
	}
	if bytes.Equal(pattern[unit:], pattern[:len(pattern)-unit]) {
		return s.memset(address, size, pattern[:unit])
	}
	for i := 0; i < len(pattern); i += unit {
		if err := s.memset(address+driver.DevicePtr(i), unit, pattern[i:i+unit]); err != nil {
			return err
		}
	}
	for done := len(pattern); done < size; done *= 2 {
		if err := s.core.lib.MemcpyDtoDAsync(address+driver.DevicePtr(done), address, uint64(min(done, size-done)), s.handle); err != nil {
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
