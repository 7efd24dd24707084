//go:build linux

// Cudart shares streams, events and buffers in both directions with a C library
// that is built on the CUDA runtime. It needs a GPU, and calls the library in either
// of two ways. With cgo:
//
//	go run -tags cudart .
//
// And without:
//
//	cc -shared -fPIC -I$CUDA_PATH/include library/library.c -L$CUDA_PATH/lib64 -lcudart -o library.so
//	go run . ./library.so
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
)

// library has the functions of library/library.c.
type library struct {
	produce func(made *[3]uintptr, n uintptr, value int32) int32
	copy    func(dst, src, n, stream, after, done uintptr) int32
}

func main() {
	dev, err1 := cuda.DeviceAt(0)
	lib, err2 := open(os.Args[1:])
	if err := errors.Join(err1, err2); err != nil {
		log.Fatal(err)
	}
	data, err := exchange(context.Background(), dev, lib)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d\n", data)
}

func status(code int32) error {
	if code != 0 {
		return fmt.Errorf("the CUDA runtime's error %d", code)
	}
	return nil
}

// exchange passes four bytes from C to gust, to C, and to gust again. Only events
// order the steps, and the host waits once, at the end.
func exchange(ctx context.Context, dev *cuda.Device, lib library) ([]byte, error) {
	const n = 4
	cu, err := dev.PrimaryContext() // the runtime's own
	if err != nil {
		return nil, err
	}
	defer cu.Close()

	first, err1 := cu.NewStream(nil)
	second, err2 := cu.NewStream(nil)
	copied, err3 := cu.NewEvent(nil)
	done, err4 := cu.NewEvent(nil)
	middle, err5 := cuda.Alloc[byte](cu, n)
	last, err6 := cuda.Alloc[byte](cu, n)
	var made [3]uintptr
	err = cu.Do(func() error { return status(lib.produce(&made, n, 7)) })
	if err := errors.Join(err, err1, err2, err3, err4, err5, err6); err != nil {
		return nil, err
	}

	// gust takes over what C made.
	theirStream, err1 := cu.WrapStream(driver.Stream(made[0]), cuda.Owned())
	filled, err2 := cu.WrapEvent(driver.Event(made[1]), cuda.Owned())
	theirs, err3 := cuda.WrapBuffer[byte](cu, driver.DevicePtr(made[2]), n, cuda.Owned())
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}
	err = errors.Join(first.After(filled), cuda.Copy(first, middle, theirs), cuda.Fill(first, middle.Slice(0, 1), 1), first.Record(copied))
	if err != nil {
		return nil, err
	}

	// C borrows what gust made. Do keeps the buffers until its work is complete.
	defer copied.Close()
	err = second.Do(func(stream driver.Stream) error {
		return status(lib.copy(uintptr(last.Handle()), uintptr(middle.Handle()), n, uintptr(stream), uintptr(copied.Handle()), uintptr(done.Handle())))
	}, last, middle)

	data := make([]byte, n)
	return data, errors.Join(err, theirStream.After(done), last.Read(ctx, theirStream, data))
}
