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

// Load finds the library of a major version of CUDA.
func Load(major int) (*Lib, error) {
	// A symbol ends in a version, and a library keeps the symbols of its earlier minor versions.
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
	return &Lib{Table: ffi.NewTable(library, own)}, nil
}
