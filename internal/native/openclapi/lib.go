// Package openclapi is the part of OpenCL 3.0 that gust uses. It follows the
// conventions of package driver.
package openclapi

import (
	"errors"

	"github.com/gustgpu/gust/internal/core/failure"
)

// Is matches e with the errors that every runtime shares, such as [failure.ErrOutOfMemory].
func (e Error) Is(cause error) bool {
	switch e {
	case ErrMemObjectAllocationFailure, ErrOutOfHostMemory:
		return cause == failure.ErrOutOfMemory
	case ErrImageFormatNotSupported, ErrCompilerNotAvailable:
		return cause == errors.ErrUnsupported
	}
	return false
}
