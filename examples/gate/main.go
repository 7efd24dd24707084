// Gate submits work before its input exists. The stream waits on a word of pinned
// memory, and the host releases each round with one store and no call to the driver.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"sync/atomic"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/soft"
)

const rounds = 3

func main() {
	dev, err := soft.Fallback()
	if err == nil {
		err = run(context.Background(), dev, os.Stdout)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, dev *cuda.Device, out io.Writer) error {
	cu, err := dev.PrimaryContext()
	if err != nil {
		return err
	}
	defer cu.Close() // and all that it made

	// Allocate first: some of the driver's calls wait for every stream, gated ones too.
	s, err1 := cu.NewStream(nil)
	gate, err2 := cuda.AllocPinned[uint32](cu, 1)
	input, err3 := cuda.AllocPinned[int32](cu, rounds)
	result, err4 := cuda.Alloc[int32](cu, rounds)
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return err
	}
	released := &gate.Data()[0]
	defer atomic.StoreUint32(released, rounds) // a gate that stays shut hangs the stream for good

	for i := range rounds {
		err := errors.Join(
			s.Values(cuda.AwaitValue(gate, cuda.AtLeast, uint32(i+1))),
			cuda.Copy(s, result.Slice(i, i+1), input.Slice(i, i+1)))
		if err != nil {
			return err
		}
	}
	idle, err := s.Query()
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "finished before the gate opened:", idle)

	for i := range rounds {
		input.Data()[i] = int32(10 * (i + 1))
		atomic.AddUint32(released, 1)
	}
	values := make([]int32, rounds)
	if err := result.Read(ctx, s, values); err != nil {
		return err
	}
	fmt.Fprintln(out, "the device received", values)
	return nil
}
