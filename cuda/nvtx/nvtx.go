// Package nvtx puts ranges, marks and names on a profiler's timeline, such as
// that of Nsight Systems.
//
// Without a profiler it loads no library and allocates nothing, so its calls can
// stay in a program. Under one it needs the CUDA toolkit's NVTX library, and
// [Library] says whether that is there.
//
// Any string will do as a message or a name. A NUL, or a byte that is not UTF-8,
// arrives as U+FFFD. Everything here is safe for concurrent use.
package nvtx

import (
	"fmt"
	"os"
	"runtime"
	"sync"

	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/native/nvtxapi"
)

// injectionVariable is how a profiler attaches itself to NVTX in a process that
// it starts.
const injectionVariable = "NVTX_INJECTION64_PATH"

var profiled = os.Getenv(injectionVariable) != ""

var load = sync.OnceValues(func() (*nvtxapi.Lib, error) {
	names := []string{"libnvtx3interop.so.1", "libnvToolsExt.so.1"}
	if runtime.GOOS == "windows" {
		names = []string{"nvtx3interop.dll", "nvToolsExt64_1.dll"}
	}
	library, err := ffi.Find(names, "nvtxRangeStartA")
	if err != nil {
		return nil, fmt.Errorf("nvtx: %w: install the CUDA toolkit or conda-forge's cuda-nvtx, and set CUDA_PATH to its folder", err)
	}
	return nvtxapi.New(library), nil
})

// LibraryInfo describes the NVTX library that is in use, which does not tell its version.
type LibraryInfo struct {
	_ [0]func()

	Path string
}

// Library loads the NVTX library, and describes it. If it fails, annotations reach
// no profiler.
func Library() (LibraryInfo, error) {
	lib, err := load()
	if err != nil {
		return LibraryInfo{}, err
	}
	return LibraryInfo{Path: lib.Path()}, nil
}

// listener returns the library if a profiler listens to it, and otherwise nil.
// Its functions have no result but that of a missing symbol, and every release has
// those used here, so callers drop their errors.
func listener() *nvtxapi.Lib {
	if !profiled {
		return nil
	}
	lib, _ := load()
	return lib
}

// Enabled reports whether annotations reach a profiler. Ask before building a
// message that is costly.
func Enabled() bool { return listener() != nil }

// Mark notes an instant.
func Mark(message string) {
	switch lib := listener(); {
	case lib == nil:
	case isNarrow(message):
		_ = lib.MarkA(message)
	default:
		_ = lib.MarkW(wide(message))
	}
}

// Range is a span of time that has started. The zero Range ends nothing.
type Range struct {
	id      nvtxapi.RangeID
	started bool // a profiler may give out any id, 0 included
}

// Start starts a range. It belongs to no thread and no goroutine, so ranges may
// overlap in any way, and any goroutine may end one.
func Start(message string) Range {
	r := Range{started: true}
	switch lib := listener(); {
	case lib == nil:
		return Range{}
	case isNarrow(message):
		r.id, _ = lib.RangeStartA(message)
	default:
		r.id, _ = lib.RangeStartW(wide(message))
	}
	return r
}

// End ends the range. Call it once.
func (r Range) End() {
	if r.started {
		_ = listener().RangeEnd(r.id)
	}
}
