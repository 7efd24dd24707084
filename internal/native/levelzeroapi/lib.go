// Package levelzeroapi is the part of Level Zero 1.4 that gust uses. It follows the
// conventions of package driver.
package levelzeroapi

import (
	"errors"

	"github.com/gustgpu/gust/internal/core/failure"
)

// Is matches e with the errors that every runtime shares, such as [failure.ErrOutOfMemory].
func (e Error) Is(cause error) bool {
	switch e {
	case ErrOutOfDeviceMemory, ErrOutOfHostMemory:
		return cause == failure.ErrOutOfMemory
	case ErrInvalidKernelName:
		return cause == failure.ErrNotFound
	case ErrDeviceLost, ErrDeviceRequiresReset:
		return cause == failure.ErrDeviceLost
	case ErrUnsupportedFeature, ErrUnsupportedImageFormat:
		return cause == errors.ErrUnsupported
	}
	return false
}
