package guard

import (
	"testing"

	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

func TestDeepRecursion(t *testing.T) {
	lib, err := ffi.Open(testenv.SharedLibrary(t, "recurse.so", "testdata/recurse.c"), "recurse")
	if err != nil {
		t.Fatal(err)
	}
	const threads, levels = 4, 32 << 10
	results := make(chan uintptr)
	for range threads {
		if err := StartOnBigStack(func() { results <- ffi.Call(nil, lib.Lookup("recurse"), ffi.Int(levels)) }); err != nil {
			t.Fatal(err)
		}
	}
	for range threads {
		if got := <-results; got != levels {
			t.Errorf("recursed %d levels, want %d", got, levels)
		}
	}
}
