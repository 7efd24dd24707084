// Package hipapi is the part of HIP's runtime API that gust uses. It follows the
// conventions of package driver.
package hipapi

import (
	"errors"

	"github.com/gustgpu/gust/internal/core/failure"
)

// Is matches e with the errors that every runtime shares, such as [failure.ErrOutOfMemory].
func (e Error) Is(cause error) bool {
	switch e {
	case ErrOutOfMemory:
		return cause == failure.ErrOutOfMemory
	case ErrNoDevice:
		return cause == failure.ErrNoDevice
	case ErrCooperativeLaunchTooLarge:
		return cause == failure.ErrInvalid
	case ErrNotFound:
		return cause == failure.ErrNotFound
	case ErrIllegalAddress, ErrLaunchFailure, ErrLaunchTimeOut, ErrAssert, ErrECCNotCorrectable:
		return cause == failure.ErrDeviceLost
	case ErrNotSupported, ErrNoBinaryForGPU:
		return cause == errors.ErrUnsupported
	}
	return false
}
