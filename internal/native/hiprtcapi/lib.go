// Package hiprtcapi is the part of hiprtc that gust uses. It follows the
// conventions of package driver.
package hiprtcapi

import (
	"github.com/gustgpu/gust/internal/core/failure"
)

// Is relates e to the causes that all runtimes have.
func (e Error) Is(cause error) bool {
	switch e {
	case ErrOutOfMemory:
		return cause == failure.ErrOutOfMemory
	case ErrInvalidOption, ErrInvalidInput:
		return cause == failure.ErrInvalid
	}
	return false
}
