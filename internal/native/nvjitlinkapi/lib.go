// Package nvjitlinkapi is the part of nvJitLink.h that gust uses, one to one.
// Each function is a method of [Lib] without its prefix and its version, is looked
// up on first use, and returns its out-parameters.
package nvjitlinkapi

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/gustgpu/gust/internal/native/ffi"
)

// Lib is a loaded nvJitLink library. It is safe for concurrent use. A function
// that the library lacks fails with an error that matches [errors.ErrUnsupported].
type Lib struct{ table *ffi.Table }

// Load finds the library of a major version of CUDA.
func Load(major int) (*Lib, error) {
	// A symbol ends in a version, and a library keeps those of its earlier minors.
	own := slices.Clone(symbols)
	for i := range own {
		own[i].Name = strings.Replace(own[i].Name, "_13_0", fmt.Sprintf("_%d_0", major), 1)
	}
	name := fmt.Sprintf("libnvJitLink.so.%d", major)
	if runtime.GOOS == "windows" {
		name = fmt.Sprintf("nvJitLink_%d0_0.dll", major)
	}
	library, err := ffi.Find([]string{name}, own[symCreate].Name)
	if err != nil {
		return nil, err
	}
	return &Lib{ffi.NewTable(library, own)}, nil
}

// Path returns the file that the library was loaded from.
func (l *Lib) Path() string { return l.table.Path() }

func (l *Lib) call(s symbol, args ...ffi.Arg) error {
	fn, err := l.table.Need(int(s))
	if err != nil {
		return err
	}
	if status := Error(ffi.Call(nil, fn, args...)); status != 0 {
		return status
	}
	return nil
}

// Error is an nvJitLinkResult other than success, which is a nil error.
type Error int32

// Error returns the C name, such as "NVJITLINK_ERROR_INVALID_INPUT".
func (e Error) Error() string {
	if name := e.name(); name != "" {
		return name
	}
	return fmt.Sprintf("nvJitLink error %d", int32(e))
}
