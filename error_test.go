package gust_test

import (
	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/launch"
)

// apidiff does not see behind an alias of an internal type, so these stop compiling
// when a field changes. A field may be added, here too; none may change or go.
var (
	_ = struct{ Summary, Log string }(gust.CompileError{})
	_ = struct {
		Kernel, File  string
		Line          int
		Block, Thread [3]int
		Reason        string
	}(launch.FaultError{})

	_ *gust.CompileError = (*cuda.CompileError)(nil)
	_                    = []error{(*gust.CompileError)(nil), (*launch.FaultError)(nil)}
)
