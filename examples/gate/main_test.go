package main

import (
	"strings"
	"testing"

	"github.com/gustgpu/gust/gusttest"
)

func TestWorkWaitsForItsInput(t *testing.T) {
	var out strings.Builder
	err := run(t.Context(), gusttest.CUDADevice(t), &out)
	if want := "finished before the gate opened: false\nthe device received [10 20 30]\n"; err != nil || out.String() != want {
		t.Errorf("got %q and %v, want %q", &out, err, want)
	}
}
