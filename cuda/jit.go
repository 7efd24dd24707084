package cuda

import (
	"fmt"
	"runtime"
	"strings"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/native/ffi"
)

// JITOptions steer the driver's compiler, which turns PTX into machine code as a
// module loads. They have no effect on a cubin.
type JITOptions struct {
	_ [0]func()

	// MaxRegisters limits the registers of each thread, up to 255, so that more
	// threads fit. The compiler has a minimum of its own. Zero sets no limit.
	MaxRegisters int
	// OptimizationLevel is from 0 to 4, as in new(0). Nil is the highest.
	OptimizationLevel *int
	// BypassL1 has loads of global memory cached in L2 alone.
	BypassL1 bool
	// LineInfo keeps the PTX's source lines for profilers, and Debug all that a
	// debugger needs.
	LineInfo, Debug bool
	// Verbose adds the resources of each kernel to [Module.Log].
	Verbose bool
}

const (
	maxRegisters         = 255
	maxOptimizationLevel = 4
	jitLogSize           = 64 << 10 // what is kept of each of the compiler's logs
)

// jitSettings is the pair of arrays in which the driver takes options.
type jitSettings struct {
	keys   []driver.JITOption
	values []uintptr
}

func (s *jitSettings) set(key driver.JITOption, value uintptr) {
	s.keys, s.values = append(s.keys, key), append(s.values, value)
}

// log adds a buffer for a log, and returns its start. That address travels as an
// integer, so it is pinned.
func (s *jitSettings) log(buffer, size driver.JITOption, pins *runtime.Pinner) *byte {
	start := &make([]byte, jitLogSize+1)[0]
	pins.Pin(start)
	s.set(buffer, uintptr(unsafe.Pointer(start)))
	s.set(size, jitLogSize)
	return start
}

func (o *JITOptions) settings() (s jitSettings, err error) {
	if n := o.MaxRegisters; n < 0 || n > maxRegisters {
		return s, failure.Invalidf("MaxRegisters is %d; give 1 to %d, or 0 for no limit", n, maxRegisters)
	} else if n > 0 {
		s.set(driver.JITMaxRegisters, uintptr(n))
	}
	if level := o.OptimizationLevel; level != nil {
		if *level < 0 || *level > maxOptimizationLevel {
			return s, failure.Invalidf("OptimizationLevel is %d; give 0 to %d", *level, maxOptimizationLevel)
		}
		s.set(driver.JITOptimizationLevel, uintptr(*level))
	}
	if o.BypassL1 {
		s.set(driver.JITCacheMode, uintptr(driver.JITCacheOptionCG))
	}
	if o.LineInfo {
		s.set(driver.JITGenerateLineInfo, 1)
	}
	if o.Debug {
		s.set(driver.JITGenerateDebugInfo, 1)
	}
	if o.Verbose {
		s.set(driver.JITLogVerbose, 1)
	}
	return s, nil
}

// load gives code to the driver, and returns its compiler's remarks too.
func (o *JITOptions) load(lib *driver.Lib, code []byte) (handle driver.Module, log string, err error) {
	s, err := o.settings()
	if err != nil {
		return 0, "", err
	}
	var pins runtime.Pinner
	defer pins.Unpin()
	remarks := s.log(driver.JITInfoLogBuffer, driver.JITInfoLogBufferSizeBytes, &pins)
	faults := s.log(driver.JITErrorLogBuffer, driver.JITErrorLogBufferSizeBytes, &pins)

	// The copy ends in the NUL that PTX needs, and is aligned as a binary needs.
	words := make([]uint64, len(code)/8+1)
	copy(memory.Bytes(words), code)

	handle, err = lib.ModuleLoadDataEx(unsafe.Pointer(&words[0]), uint32(len(s.keys)), &s.keys[0], &s.values[0])
	if err != nil && *faults != 0 {
		err = fmt.Errorf("%w: %w", err, failure.Compile(ffi.GoString(faults)))
	}
	return handle, strings.TrimSpace(ffi.GoString(remarks)), err
}
