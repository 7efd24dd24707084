// Package levelzeroapi is the part of Level Zero 1.4 that gust uses. It follows the
// conventions of package driver.
package levelzeroapi

import (
	"errors"

	"github.com/gustgpu/gust/internal/core/failure"
)

// Is relates e to the causes that all runtimes have.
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
