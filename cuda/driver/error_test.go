package driver_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/gustgpu/gust/cuda/driver"
)

func TestError(t *testing.T) {
	for _, c := range []struct {
		err         driver.Error
		text        string
		unsupported bool
	}{
		{driver.ErrOutOfMemory, "CUDA_ERROR_OUT_OF_MEMORY", false},
		{34, "CUDA_ERROR_STUB_LIBRARY", false},
		{driver.ErrNotSupported, "CUDA_ERROR_NOT_SUPPORTED", true},
		{12345, "CUDA error 12345", false},
	} {
		result(c.err.Error(), nil).is(t, c.text)
		result(errors.Is(c.err, errors.ErrUnsupported), nil).is(t, c.unsupported)
	}
}

func ExampleError() {
	err := fmt.Errorf("allocate: %w", driver.ErrOutOfMemory)
	fmt.Println(err)
	fmt.Println(errors.Is(err, driver.ErrOutOfMemory))
	// Output:
	// allocate: CUDA_ERROR_OUT_OF_MEMORY
	// true
}
