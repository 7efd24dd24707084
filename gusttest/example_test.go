package gusttest_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/gusttest"
)

func ExampleDevice() {
	test := func(t testing.TB) {
		dev := gusttest.Device(t)   // the one that GUST_DEVICE names
		q, err := dev.NewQueue(nil) // never closed
		if err != nil {
			t.Fatal(err)
		}
		if err := q.Marker().Wait(context.Background()); err != nil {
			t.Fatal(err)
		}
	}

	for _, failure := range failuresOf(test) {
		fmt.Println("leaked:", strings.Fields(failure)[1])
	}
	// Output: leaked: queue
}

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

func ExampleShuffle() {
	_ = func(t *testing.T) {
		// go test -run 'TestPipeline/seed=7' repeats one of these orders.
		gusttest.Shuffle(t, 20, func(t *testing.T, cu *cuda.Context) {
			s, err := cu.NewStream(nil)
			if err != nil {
				t.Fatal(err)
			}
			defer s.Close()
		})
	}
}

func ExampleControl() {
	failures := failuresOf(func(t testing.TB) {
		cu := gusttest.Context(t)
		defer gusttest.Control(t, cu).FailAllocations(0)()
		_, err := cuda.Alloc[float32](cu, 100)
		if !errors.Is(err, cuda.ErrOutOfMemory) {
			t.Fatal(err)
		}
	})
	fmt.Println(failures)
	// Output: []
}
