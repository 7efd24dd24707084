package cudacore

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/native/ffi"
)

// jitLogSize is what is kept of each of the compiler's logs.
const jitLogSize = 64 << 10

// JITSettings is the pair of arrays in which the driver's compiler takes options.
type JITSettings struct {
	keys   []driver.JITOption
	values []uintptr
}

// Set adds an option.
func (s *JITSettings) Set(key driver.JITOption, value uintptr) {
	s.keys, s.values = append(slices.Clip(s.keys), key), append(slices.Clip(s.values), value)
}

// log adds a buffer for a log, and returns its start. That address travels as an
// integer, so it is pinned.
func (s *JITSettings) log(buffer, size driver.JITOption, pins *runtime.Pinner) *byte {
	start := &make([]byte, jitLogSize+1)[0]
	pins.Pin(start)
	s.Set(buffer, uintptr(unsafe.Pointer(start)))
	s.Set(size, jitLogSize)
	return start
}

// load gives code to the driver, and returns its compiler's remarks too.
func (c *Context) load(code []byte, settings JITSettings) (handle driver.Module, log string, err error) {
	// The copy ends in the NUL that PTX needs, and is aligned as a binary needs.
	words := make([]uint64, len(code)/8+1)
	copy(memory.Bytes(words), code)

	handle, err = Reclaiming(func() (driver.Module, error) {
		var pins runtime.Pinner
		defer pins.Unpin()
		s := settings // the driver writes to the values
		remarks := s.log(driver.JITInfoLogBuffer, driver.JITInfoLogBufferSizeBytes, &pins)
		faults := s.log(driver.JITErrorLogBuffer, driver.JITErrorLogBufferSizeBytes, &pins)
		handle, err := c.Lib.ModuleLoadDataEx(unsafe.Pointer(&words[0]), uint32(len(s.keys)), &s.keys[0], &s.values[0])
		if err != nil && *faults != 0 {
			err = fmt.Errorf("%w: %w", err, failure.Compile(ffi.GoString(faults)))
		}
		log = strings.TrimSpace(ffi.GoString(remarks))
		return handle, err
	})
	return handle, log, Explained(err)
}
