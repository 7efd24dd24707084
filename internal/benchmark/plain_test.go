//go:build linux

package main

import (
	"testing"

	"github.com/gustgpu/gust"
)

func TestKernelsAgreeWithPlainGo(t *testing.T) {
	dev := must(gust.Open("cpu"))
	defer dev.Close()
	l := newProblem(256).load(dev)
	for _, r := range allRivals {
		if err := r.verify(l); err != nil {
			t.Error(err)
		}
	}
}
