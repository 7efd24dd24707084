package cuda

import (
	"errors"

	"github.com/gustgpu/gust/internal/core/failure"
)

func giveDescriptor(int, func(fd int32) error) error {
	return failure.Newf(errors.ErrUnsupported, "Windows has no file descriptors; export a Win32 handle")
}
