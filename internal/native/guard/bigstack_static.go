//go:build gust_nogpu

package guard

import (
	"errors"

	"github.com/gustgpu/gust/internal/native/ffi"
)

// startThread has no caller that gets this far, as there is no C to run.
func startThread(ffi.Func) error { return errors.ErrUnsupported }
