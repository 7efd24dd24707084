package main

import (
	"image/color"
	"testing"

	"example.com/lib"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/launch"
)

type halve struct{}

func (halve) Apply(x float32) float32 { return x / 2 }

func TestInstances(t *testing.T) {
	dev, _ := gust.Open("soft")
	q, _ := dev.NewQueue(nil)
	x, _ := gust.AllocPinned[float32](dev, 1)
	x.Data()[0] = 1
	lib.Apply(q, x, x, scale{6})
	if err := lib.Apply(q, x, x, halve{}).Wait(t.Context()); err != nil || x.Data()[0] != 3 {
		t.Error(x.Data(), err)
	}
}

//gust:kernel
func Take[T any](value T) {}

type phantom[T any] struct{}

// The compiler and the program must work out the same name for each of these.
func TestTypeArguments(t *testing.T) {
	type alias = scale
	type box[T any] struct{ v T }
	type record struct {
		a [2]struct {
			b box[int8] `x:"y"`
		}
		phantom[[]*byte]
		complex64
	}
	dev, _ := gust.Open("soft")
	for _, call := range []launch.Call{
		TakeCall(true), TakeCall('a'), TakeCall([0]int{}), TakeCall(phantom[phantom[error]]{}), TakeCall(phantom[any]{}), TakeCall(record{}),
		TakeCall(box[int8]{}), TakeCall(box[int16]{}), TakeCall(struct {
			color.RGBA
			alias
			record
			X phantom[record]
		}{}),
	} {
		if _, err := dev.KernelOf(call); err != nil {
			t.Error(err)
		}
	}
}
