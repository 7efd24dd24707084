package gusttest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/gusttest"
)

func ExampleContext() {
	test := func(t testing.TB) {
		cu := gusttest.Context(t) // on the device that GUST_DEVICE names
		s, err := cu.NewStream(nil)
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()

		x, err := cuda.Alloc[float32](cu, 100) // never closed
		if err != nil {
			t.Fatal(err)
		}
		if err := cuda.Fill(s, x, 1); err != nil {
			t.Fatal(err)
		}
	}

	// go test would print each failure, with the stack that made the object.
	for _, failure := range failuresOf(test) {
		fmt.Println("leaked:", strings.Fields(failure)[1])
	}
	// Output: leaked: buffer
}
