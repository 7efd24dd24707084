package main

import (
	"strings"
	"testing"
	"time"

	"github.com/gustgpu/gust/gusttest"
)

func TestEachStepTakesPartOfTheRun(t *testing.T) {
	var out strings.Builder
	start := time.Now()
	if err := run(t.Context(), gusttest.CUDADevice(t), &out); err != nil {
		t.Fatal(err)
	}
	whole, steps := time.Since(start), strings.Split(strings.TrimSpace(out.String()), "\n")[1:]
	if len(steps) != 3 {
		t.Fatalf("want three steps in:\n%s", &out)
	}
	for _, line := range steps {
		if took, err := time.ParseDuration(strings.Fields(line)[3]); err != nil || took <= 0 || took > whole {
			t.Errorf("%q in a run of %v: %v", line, whole, err)
		}
	}
}
