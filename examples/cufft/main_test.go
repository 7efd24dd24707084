//go:build linux

package main

import (
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

func TestItMatchesTheDefinition(t *testing.T) {
	dev := cudatest.GPU(t)
	lib, err := load()
	if err != nil {
		testenv.Missing(t, testenv.Toolkit, err)
	}
	values := []complex64{1, 2i, -3, 4 + 1i, 0, 5, -1i, 2}
	got := slices.Clone(values)
	if err := lib.transform(t.Context(), dev, got); err != nil {
		t.Fatal(err)
	}
	for k := range got {
		var want complex128
		for j, v := range values {
			want += complex128(v) * cmplx.Rect(1, -2*math.Pi*float64(j*k)/float64(len(values)))
		}
		if cmplx.Abs(complex128(got[k])-want) > 1e-5 {
			t.Errorf("frequency %d is %v, want %v", k, got[k], want)
		}
	}
}
