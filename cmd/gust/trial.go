package main

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/atomicfile"
	"github.com/gustgpu/gust/internal/npy"
	"github.com/gustgpu/gust/launch"
)

// A trial is a kernel's launch with its arguments on the device.
type trial struct {
	args   []*argument
	config launch.Config

	call       launch.Call
	buffers    []*cuda.Buffer[byte] // by argument, nil for a scalar
	stream     *cuda.Stream
	start, end *cuda.Event
	owned      []io.Closer
}

func (t *trial) prepare(cu *cuda.Context, kernel *cuda.Kernel) (err error) {
	if t.stream, err = cu.NewStream(nil); err != nil {
		return err
	}
	t.owned = append(t.owned, t.stream)
	for _, event := range []**cuda.Event{&t.start, &t.end} {
		if *event, err = cu.NewEvent(&cuda.EventOptions{Timed: true}); err != nil {
			return err
		}
		t.owned = append(t.owned, *event)
	}
	values := make([]any, len(t.args))
	t.buffers = make([]*cuda.Buffer[byte], len(t.args))
	for i, a := range t.args {
		if values[i] = a.scalar; a.scalar != nil {
			continue
		}
		if t.buffers[i], err = cuda.Alloc[byte](cu, a.size); err != nil {
			return a.failure(i, err)
		}
		values[i], t.owned = t.buffers[i], append(t.owned, t.buffers[i])
	}
	t.call = kernel.With(values...)
	return nil
}

func (t *trial) Close() (err error) {
	for _, object := range t.owned {
		err = errors.Join(err, object.Close())
	}
	return err
}

// repeat times n runs. The results are the first's, which is the only one that
// finds the module's own variables untouched.
func (t *trial) repeat(ctx context.Context, n int) (times []time.Duration, results []atomicfile.File, err error) {
	for i := range n {
		if err := errors.Join(ctx.Err(), t.reset(ctx)); err != nil {
			return nil, nil, err
		}
		elapsed, err := t.time(ctx)
		if err == nil && i == 0 {
			results, err = t.results(ctx)
		}
		if err != nil {
			return nil, nil, err
		}
		times = append(times, elapsed)
	}
	return times, results, nil
}

// reset gives every buffer its initial content. Inputs are among them, since
// nothing stops a kernel from writing to one.
func (t *trial) reset(ctx context.Context) (err error) {
	for i, a := range t.args {
		if a.initial != nil {
			err = t.buffers[i].Write(ctx, t.stream, a.initial)
		} else if a.scalar == nil {
			err = cuda.Fill(t.stream, t.buffers[i], byte(0))
		}
		if err != nil {
			return a.failure(i, err)
		}
	}
	return nil
}

func (t *trial) time(ctx context.Context) (time.Duration, error) {
	if err := t.stream.Record(t.start); err != nil {
		return 0, err
	}
	if err := t.stream.Launch(t.config, t.call); err != nil {
		return 0, err
	}
	if err := t.stream.Record(t.end); err != nil {
		return 0, err
	}
	if err := t.end.Wait(ctx); err != nil {
		return 0, err
	}
	return t.end.Since(t.start)
}

func (t *trial) results(ctx context.Context) ([]atomicfile.File, error) {
	var files []atomicfile.File
	for i, a := range t.args {
		if a.output == "" {
			continue
		}
		array := &npy.Array{Layout: a.layout, Data: make([]byte, a.size)}
		if err := t.buffers[i].Read(ctx, t.stream, array.Data); err != nil {
			return nil, a.failure(i, err)
		}
		files = append(files, atomicfile.File{Path: a.output, Content: array})
	}
	return files, nil
}
