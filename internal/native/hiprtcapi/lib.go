// Package hiprtcapi is the part of hiprtc that gust uses. It follows the
// conventions of package driver.
package hiprtcapi

import (
	"github.com/gustgpu/gust/internal/core/failure"
)

// Is matches e with the errors that every runtime shares, such as [failure.ErrOutOfMemory].
func (e Error) Is(cause error) bool {
	switch e {
	case ErrOutOfMemory:
		return cause == failure.ErrOutOfMemory
	case ErrInvalidOption, ErrInvalidInput:
		return cause == failure.ErrInvalid
	}
	return false
}
