package main

import (
	"testing"

	"example.com/lib"

	"github.com/gustgpu/gust"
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
