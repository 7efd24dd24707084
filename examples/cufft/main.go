//go:build linux

// Cufft shows how to call a library that gust does not wrap, without cgo. It finds
// the frequency of a wave with cuFFT, and needs a GPU.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"math/cmplx"

	"github.com/ebitengine/purego"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
)

// From cufft.h.
const (
	complexToComplex = 0x29
	forward          = -1
)

// cuFFT has the C functions, each of which returns a cufftResult.
type cuFFT struct {
	plan1D    func(plan *int32, n, kind, batch int32) int32
	setStream func(plan int32, stream driver.Stream) int32
	execC2C   func(plan int32, in, out driver.DevicePtr, direction int32) int32
	destroy   func(plan int32) int32
}

func load() (*cuFFT, error) {
	file, err := purego.Dlopen("libcufft.so.12", purego.RTLD_NOW) // that of CUDA 13
	if err != nil {
		return nil, err
	}
	lib := new(cuFFT)
	purego.RegisterLibFunc(&lib.plan1D, file, "cufftPlan1d")
	purego.RegisterLibFunc(&lib.setStream, file, "cufftSetStream")
	purego.RegisterLibFunc(&lib.execC2C, file, "cufftExecC2C")
	purego.RegisterLibFunc(&lib.destroy, file, "cufftDestroy")
	return lib, nil
}

func result(code int32) error {
	if code != 0 {
		return fmt.Errorf("cuFFT's error %d", code)
	}
	return nil
}

func main() {
	dev, err1 := cuda.DeviceAt(0)
	lib, err2 := load()
	if err := errors.Join(err1, err2); err != nil {
		log.Fatal(err)
	}
	wave := make([]complex64, 256)
	for i := range wave {
		wave[i] = complex64(cmplx.Rect(1, 2*math.Pi*17*float64(i)/256))
	}
	if err := lib.transform(context.Background(), dev, wave); err != nil {
		log.Fatal(err)
	}
	for frequency, value := range wave {
		if cmplx.Abs(complex128(value)) > 1 {
			fmt.Println("frequency", frequency)
		}
	}
}

// transform replaces values with their spectrum.
func (lib *cuFFT) transform(ctx context.Context, dev *cuda.Device, values []complex64) (err error) {
	cu, err := dev.PrimaryContext() // the one that such libraries expect
	if err != nil {
		return err
	}
	defer cu.Close()
	s, err1 := cu.NewStream(nil)
	x, err2 := cuda.Alloc[complex64](cu, len(values))

	// Calls that submit nothing need only the context.
	var plan int32
	err = cu.Do(func() error { return result(lib.plan1D(&plan, int32(len(values)), complexToComplex, 1)) })
	if err := errors.Join(err, err1, err2); err != nil {
		return err
	}
	defer func() { // the library's own objects must outlive its work, too
		err = errors.Join(err, s.Wait(context.WithoutCancel(ctx)), cu.Do(func() error { return result(lib.destroy(plan)) }))
	}()

	if err := x.Write(ctx, s, values); err != nil {
		return err
	}
	// Those that do name their stream, and the buffers that the work uses.
	err = s.Do(func(stream driver.Stream) error {
		return errors.Join(result(lib.setStream(plan, stream)), result(lib.execC2C(plan, x.Handle(), x.Handle(), forward)))
	}, x)
	return errors.Join(err, x.Read(ctx, s, values))
}
