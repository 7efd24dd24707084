// Timing measures copies with events, which read the device's own clock.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/soft"
)

const size = 32 << 20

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

	s, err1 := cu.NewStream(nil)
	start, err2 := cu.NewEvent(&cuda.EventOptions{Timed: true})
	end, err3 := cu.NewEvent(&cuda.EventOptions{Timed: true})
	host, err4 := cuda.AllocPinned[byte](cu, size)
	device, err5 := cuda.Alloc[byte](cu, size)
	if err := errors.Join(err1, err2, err3, err4, err5); err != nil {
		return err
	}

	fmt.Fprintln(out, dev)
	for _, step := range []struct {
		name   string
		submit func() error
	}{
		{"upload", func() error { return cuda.Copy(s, device, host) }},
		{"fill", func() error { return cuda.Fill(s, device, 1) }},
		{"download", func() error { return cuda.Copy(s, host, device) }},
	} {
		// The first time warms up, and keeps the device busy while the rest is submitted.
		if err := errors.Join(step.submit(), s.Record(start), step.submit(), s.Record(end), end.Wait(ctx)); err != nil {
			return err
		}
		took, err := end.Since(start)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%-8s %8.1f GB/s  %v\n", step.name, size/took.Seconds()/1e9, took)
	}
	return nil
}
