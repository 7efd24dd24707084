// Processes passes device memory from a producer to a consumer in another process,
// without a copy. It starts the consumer itself, and needs a GPU.
package main

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"

	"github.com/gustgpu/gust/cuda"
)

const items, length = 3, 1 << 20

// greeting is the producer's first message. Each later one is an item's number.
type greeting struct{ Buffer, Ready cuda.IPCHandle }

func main() {
	dev, err := cuda.DeviceAt(0)
	if err == nil {
		err = run(context.Background(), dev, os.Stdout)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func isConsumer() bool { return len(os.Args) == 2 && os.Args[1] == "consume" }

func run(ctx context.Context, dev *cuda.Device, out io.Writer) error {
	cu, err := dev.PrimaryContext()
	if err != nil {
		return err
	}
	defer cu.Close() // and all that it made
	s, err := cu.NewStream(nil)
	switch {
	case err != nil:
		return err
	case isConsumer():
		return consume(ctx, s, gob.NewDecoder(os.Stdin), out)
	}
	return produce(ctx, s, out)
}

func produce(ctx context.Context, s *cuda.Stream, out io.Writer) (err error) {
	buffer, err1 := cuda.Alloc[int32](s.Context(), items*length)
	ready, err2 := s.Context().NewEvent(&cuda.EventOptions{Interprocess: true})
	self, err3 := os.Executable()
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}
	// They must stay open until the consumer has ended.
	defer buffer.Close()
	defer ready.Close()

	var hello greeting
	hello.Buffer, err1 = buffer.Share()
	hello.Ready, err2 = ready.Share()
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	consumer := exec.CommandContext(ctx, self, "consume")
	consumer.Stdout, consumer.Stderr = out, os.Stderr
	pipe, err := consumer.StdinPipe()
	if err != nil {
		return err
	}
	if err := consumer.Start(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, pipe.Close(), consumer.Wait()) }()

	messages := gob.NewEncoder(pipe)
	err = messages.Encode(hello)
	for i := 0; i < items && err == nil; i++ {
		// The message follows the recording, which is all that the consumer needs. The
		// producer never waits for the device.
		if err = errors.Join(cuda.Fill(s, item(buffer, i), int32(i+1)), s.Record(ready)); err == nil {
			err = messages.Encode(i)
		}
	}
	return err
}

func consume(ctx context.Context, s *cuda.Stream, messages *gob.Decoder, out io.Writer) error {
	var hello greeting
	if err := messages.Decode(&hello); err != nil {
		return err
	}
	buffer, err1 := cuda.OpenBuffer[int32](s.Context(), hello.Buffer)
	ready, err2 := s.Context().OpenEvent(hello.Ready)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	values := make([]int32, length)
	for range items {
		var i, sum int
		if err := messages.Decode(&i); err != nil {
			return err
		}
		if err := errors.Join(s.After(ready), item(buffer, i).Read(ctx, s, values)); err != nil {
			return err
		}
		for _, v := range values {
			sum += int(v)
		}
		fmt.Fprintf(out, "item %d has the mean %g\n", i, float64(sum)/length)
	}
	return nil
}

func item(buffer *cuda.Buffer[int32], i int) *cuda.Buffer[int32] {
	return buffer.Slice(i*length, (i+1)*length)
}
