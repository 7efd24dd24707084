package launch_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

//go:generate go tool gust build

//gust:kernel
func transform[T any, F interface{ Apply(T) T }](x []T, f F) { x[0] = f.Apply(x[0]) }

type plus[T ~int32 | ~float32] struct{ term T }

func (p plus[T]) Apply(x T) T { return x + p.term }

type twice struct{}

func (twice) Apply(x int32) int32 { return 2 * x }

//gust:kernel
func isPlain[T ~float32](x []T) {
	x[0] = 0
	if _, ok := any(x[0]).(float32); ok {
		x[0] = 1
	}
}

func cell[T any]() *T { return kernel.Shared[T]() }

//gust:kernel
func shareCell[T ~float32](x []T) {
	*cell[float32]() = 1
	x[0] = *cell[T]()
}

var _, _ = isPlainCall[float32], shareCellCall[float32]

type celsius float32

// unbuilt is what a generated function does, but in a way that gust build does not see.
func unbuilt[F any](name string, args ...any) launch.Call {
	return launch.NewGeneric("github.com/gustgpu/gust/launch_test."+name).Call(launch.TypeArguments[F]{}, args...)
}

// resultOf launches a call on one element, and returns what that becomes.
func resultOf[T any](t *testing.T, x T, call func(launch.Span[T]) launch.Call) (T, error) {
	t.Helper()
	dev := gusttest.Device(t)
	q, err1 := dev.NewQueue(nil)
	buffer, err2 := gust.Alloc[T](dev, 1)
	if err := errors.Join(err1, err2); err != nil {
		t.Fatal(err)
	}
	defer q.Close()
	defer buffer.Close()
	data := []T{x}
	if err := buffer.Write(t.Context(), q, data); err != nil {
		t.Fatal(err)
	}
	if err := q.Launch(launch.Grid(1).Block(1), call(buffer)).Wait(t.Context()); err != nil {
		return x, err
	}
	err := buffer.Read(t.Context(), q, data)
	return data[0], err
}

func TestEachInstanceHasItsOwnCode(t *testing.T) {
	type local struct{ twice }
	var got []int32
	for _, call := range []func(launch.Span[int32]) launch.Call{
		func(x launch.Span[int32]) launch.Call { return transformCall(x, plus[int32]{3}) },
		func(x launch.Span[int32]) launch.Call { return transformCall(x, twice{}) },
		func(x launch.Span[int32]) launch.Call { return transformCall(x, local{}) },
	} {
		result, err := resultOf(t, 5, call)
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, result)
	}
	if !slices.Equal(got, []int32{8, 10, 10}) {
		t.Errorf("got %v", got)
	}
	sum, err := resultOf(t, 0.5, func(x launch.Span[float32]) launch.Call { return transformCall(x, plus[float32]{2}) })
	if sum != 2.5 || err != nil {
		t.Errorf("got %v, %v", sum, err)
	}
}

func TestAnInstanceServesDefinedTypes(t *testing.T) {
	got, err := resultOf(t, 20, func(x launch.Span[celsius]) launch.Call {
		return unbuilt[func(celsius, plus[celsius])]("transform", x, plus[celsius]{1.5})
	})
	if got != 21.5 || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAnInstanceThatNobodyBuiltIsRefused(t *testing.T) {
	for name, call := range map[string]func(launch.Span[celsius]) launch.Call{
		"another function": func(x launch.Span[celsius]) launch.Call {
			return unbuilt[func(celsius, twice)]("transform", x, twice{})
		},
		"a type assertion":  func(x launch.Span[celsius]) launch.Call { return unbuilt[func(celsius)]("isPlain", x) },
		"one shared memory": func(x launch.Span[celsius]) launch.Call { return unbuilt[func(celsius)]("shareCell", x) },
	} {
		if _, err := resultOf(t, 0, call); err == nil || !strings.Contains(err.Error(), "has not been built") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	got, err := resultOf(t, 0, func(x launch.Span[float32]) launch.Call { return unbuilt[func(float32)]("isPlain", x) })
	if got != 1 || err != nil {
		t.Errorf("the instance that was built gave %v, %v", got, err)
	}
}
