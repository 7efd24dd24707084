package cublas

import (
	"testing"

	"github.com/gustgpu/gust/cuda/cublas/internal/blas"
	"github.com/gustgpu/gust/internal/native/cublasapi"
)

func TestOnlyACallOfTheSameKindCountsAsLoaded(t *testing.T) {
	operand := blas.Operand{Rows: 64, Cols: 64, Stride: 64, Element: 4}
	first := blas.Call{Count: 1, Alpha: 1, A: operand, B: operand, C: operand}
	var loaded loadedCalls
	if loaded.has(&first) {
		t.Error("a new handle has loaded a call")
	}
	loaded.add(&first)
	same := first
	same.Alpha, same.A.Address = 2, 1024
	if !loaded.has(&same) {
		t.Error("another scalar and another aligned buffer need other kernels")
	}
	for name, change := range map[string]func(*blas.Call){
		"routine":   func(c *blas.Call) { c.Routine = blas.Gemv },
		"count":     func(c *blas.Call) { c.Count = 2 },
		"TF32":      func(c *blas.Call) { c.TF32 = true },
		"beta":      func(c *blas.Call) { c.Beta = 1 },
		"rows":      func(c *blas.Call) { c.A.Rows = 128 },
		"columns":   func(c *blas.Call) { c.B.Cols = 32 },
		"stride":    func(c *blas.Call) { c.C.Stride = 65 },
		"type":      func(c *blas.Call) { c.C.Type = cublasapi.R16F },
		"transpose": func(c *blas.Call) { c.B.Transposed = true },
		"alignment": func(c *blas.Call) { c.A.Address = 4 },
	} {
		other := first
		change(&other)
		if loaded.has(&other) {
			t.Errorf("a call that differs in its %s counts as loaded", name)
		}
	}
}
