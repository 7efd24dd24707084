package softgpu

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/format/cubin"
	"github.com/gustgpu/gust/internal/format/ptx"
	"github.com/gustgpu/gust/internal/softgpu/machine"
)

// compile makes a program of a module's image. If it cannot, it returns the
// driver's code for that, and the reason.
func compile(code []byte) (*machine.Program, driver.Error, error) {
	info, err := cubin.Inspect(code)
	if err != nil {
		return nil, driver.ErrInvalidImage, err
	}
	if info.Kind != cubin.PTX && info.PTX == nil {
		return nil, driver.ErrNoBinaryForGPU, fmt.Errorf("the software device runs only PTX, and this %v holds no uncompressed PTX", info.Kind)
	}
	tree, err := ptx.Parse(info.PTX)
	switch {
	case errors.Is(err, ptx.ErrNotPTX):
		return nil, driver.ErrInvalidImage, err
	case errors.Is(err, ptx.ErrVersion):
		return nil, driver.ErrUnsupportedPTXVersion, err
	case err != nil:
		return nil, driver.ErrInvalidPTX, err
	}
	program, err := machine.Compile(tree)
	if err != nil {
		return nil, driver.ErrInvalidPTX, err
	}
	return program, 0, nil
}

// jitOptions is the pair of arrays that a load takes. Only the logs matter:
// the other options steer an optimizer, and there is none.
type jitOptions struct {
	keys   []driver.JITOption
	values []uintptr
}

func newJITOptions(count uint32, keys *driver.JITOption, values *uintptr) (jitOptions, error) {
	if count > 0 && (keys == nil || values == nil) {
		return jitOptions{}, driver.ErrInvalidValue
	}
	o := jitOptions{unsafe.Slice(keys, count), unsafe.Slice(values, count)}
	for _, key := range o.keys {
		if key < 0 || key >= driver.JITNumOptions {
			return jitOptions{}, driver.ErrInvalidValue
		}
	}
	return o, nil
}

// log writes text to the buffer that two options describe, if they are there,
// and replaces its size with the length written.
func (o jitOptions) log(bufferKey, sizeKey driver.JITOption, text string) {
	i, j := slices.Index(o.keys, bufferKey), slices.Index(o.keys, sizeKey)
	if i < 0 || j < 0 || o.values[i] == 0 {
		return
	}
	buffer := unsafe.Slice((*byte)(pointerTo(o.values[i])), uint32(o.values[j]))
	o.values[j] = uintptr(putString(buffer, text))
}

// report fills the logs with the outcome of compiling: a program or an error.
func (o jitOptions) report(program *machine.Program, err error) {
	var info strings.Builder
	var failure string
	verbose := slices.Index(o.keys, driver.JITLogVerbose)
	if err != nil {
		failure = err.Error()
	} else if verbose >= 0 && o.values[verbose] != 0 {
		for _, k := range program.Kernels() {
			fmt.Fprintf(&info, "kernel %s: %d bytes of parameters, %d of shared memory, %d of local memory\n",
				k.Name, k.ParamSize, k.SharedSize, k.LocalSize)
		}
	}
	o.log(driver.JITInfoLogBuffer, driver.JITInfoLogBufferSizeBytes, info.String())
	o.log(driver.JITErrorLogBuffer, driver.JITErrorLogBufferSizeBytes, failure)
}
