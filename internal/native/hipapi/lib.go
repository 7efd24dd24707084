// Package hipapi is the part of HIP's runtime API that gust uses. It follows the
// conventions of package driver.
package hipapi

import (
	"errors"

	"github.com/gustgpu/gust/internal/core/failure"
)

// Is relates e to the causes that all runtimes have.
func (e Error) Is(cause error) bool {
	switch e {
	case ErrOutOfMemory:
		return cause == failure.ErrOutOfMemory
	case ErrNoDevice:
		return cause == failure.ErrNoDevice
	case ErrNotFound:
		return cause == failure.ErrNotFound
	case ErrIllegalAddress, ErrLaunchFailure, ErrLaunchTimeOut, ErrAssert, ErrECCNotCorrectable:
		return cause == failure.ErrDeviceLost
	case ErrNotSupported, ErrNoBinaryForGPU:
		return cause == errors.ErrUnsupported
	}
	return false
}
