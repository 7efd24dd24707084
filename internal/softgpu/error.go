package softgpu

import (
	"context"
	"fmt"
	"strings"

	"github.com/gustgpu/gust/cuda/driver"
)

// detailed returns an error that matches code, and says what hardware cannot:
// where and why.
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
	switch name := code.Error(); {
	case code == 0:
		return "CUDA_SUCCESS", nil
	case strings.HasPrefix(name, errorPrefix):
		return name, nil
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
