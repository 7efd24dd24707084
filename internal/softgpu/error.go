package softgpu

import (
	"context"
	"fmt"
	"strings"

	"github.com/gustgpu/gust/cuda/driver"
)

// detailed returns an error that matches code, and adds what hardware cannot tell: the
// place and the cause.
func detailed(code driver.Error, cause error) error {
	return fmt.Errorf("%w: %w", code, cause)
}

// fault returns the first fault, which every context of d reports from then on,
// or nil.
func (d *Driver) fault() error {
	if d.healthy.Err() == nil {
		return nil
	}
	return context.Cause(d.healthy)
}

const errorPrefix = "CUDA_ERROR_"

// GetErrorName implements cuGetErrorName.
func (d *Driver) GetErrorName(_ driver.Context, code driver.Error) (string, error) {
	switch {
	case code == 0:
		return "CUDA_SUCCESS", nil
	case strings.HasPrefix(code.Error(), errorPrefix):
		return code.Error(), nil
	}
	return "", driver.ErrInvalidValue
}

// GetErrorString implements cuGetErrorString, by putting the name into words.
func (d *Driver) GetErrorString(scope driver.Context, code driver.Error) (string, error) {
	if code == 0 {
		return "no error", nil
	}
	name, err := d.GetErrorName(scope, code)
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(name, errorPrefix), "_", " ")), err
}
