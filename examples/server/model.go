package main

import (
	"context"
	"errors"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

//go:generate go tool gust build

// dense multiplies x by a matrix, with a thread for each row.
//
//gust:kernel
func dense(y, weights, x []float32) {
	if i := kernel.Global().X; i < len(y) {
		var sum float32
		for j, w := range weights[i*len(x):][:len(x)] {
			sum += w * x[j]
		}
		y[i] = sum
	}
}

// The model multiplies its inputs by a matrix.
const inputs, outputs = 8, 256

// maxInFlight is three commands for each of 32 requests. The rest wait their turn in
// Go, where a deadline still ends them.
const maxInFlight = 3 * 32

// A model is shared by all requests. What it holds is closed with its device.
type model struct {
	dev            *gust.Device
	weights        *gust.Buffer[float32]
	normal, urgent *gust.Queue
}

func weight(output, input int) float32 { return float32((output*7+input*3)%11 - 5) }

func newModel(ctx context.Context, dev *gust.Device) (*model, error) {
	_, err1 := dev.KernelOf(denseCall(nil, nil, nil)) // loads it, so that no request waits for a compiler
	weights, err2 := gust.Alloc[float32](dev, outputs*inputs)
	normal, err3 := dev.NewQueue(&gust.QueueOptions{MaxInFlight: maxInFlight})
	urgent, err4 := dev.NewQueue(&gust.QueueOptions{MaxInFlight: maxInFlight, Priority: -1})
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return nil, err
	}
	values := make([]float32, weights.Len())
	for i := range values {
		values[i] = weight(i/inputs, i%inputs)
	}
	return &model{dev, weights, normal, urgent}, weights.Write(ctx, normal, values)
}

// score runs the model for one request. If ctx ends, it returns at once: the commands
// that are not on the device are dropped, and the buffers are reused after the rest.
func (m *model) score(ctx context.Context, q *gust.Queue, xs []float32) ([]float32, error) {
	x, err := gust.Alloc[float32](m.dev, inputs)
	if err != nil {
		return nil, err
	}
	defer x.Close()
	y, err := gust.Alloc[float32](m.dev, outputs)
	if err != nil {
		return nil, err
	}
	defer y.Close()

	if err := x.Write(ctx, q, xs); err != nil {
		return nil, err
	}
	// gust knows that the kernel only reads the weights. So requests run side by side, and one
	// that gives up fails no other.
	q.WithContext(ctx).Launch(launch.Over(outputs), denseCall(y, m.weights, x))
	ys := make([]float32, outputs)
	return ys, y.Read(ctx, q, ys)
}
