package launch_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/soft"
	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/launch"
	"github.com/gustgpu/gust/launch/testdata/version1"
)

// A file that gust build wrote, in any version, makes a Program and its calls.
func ExampleProgram() {
	dev, err := gust.Open("any")
	if err != nil {
		log.Panic(err)
	}
	defer dev.Close()
	q, err1 := dev.NewQueue(nil)
	x, err2 := gust.AllocPinned[float64](dev, 3)
	count, err3 := gust.AllocPinned[int32](dev, 1)
	if err := errors.Join(err1, err2, err3); err != nil {
		log.Panic(err)
	}
	copy(x.Data(), []float64{1, 2, 3})

	call := version1.ApplyCall(version1.Line{A: 10, B: 0.5}, x, 1, count)
	err = q.Launch(launch.Grid(1).Block(3), call).Wait(context.Background())
	fault, _ := errors.AsType[*launch.FaultError](err)
	fmt.Println(x.Data(), count.Data())
	fmt.Println(fault)
	// Output:
	// x[1] is 20.5
	// [1 20.5 30.5] [2]
	// kernel Apply stopped at kernels.go:15 in block [0 0 0], thread [2 0 0]: index out of range [3] with length 3
}

func TestUnusablePrograms(t *testing.T) {
	file, err := os.ReadFile("testdata/version1/kernels_gust.go")
	s, err2 := gusttest.Context(t).NewStream(nil)
	if err := errors.Join(err, err2); err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	text := strings.Split(strings.ReplaceAll(string(file), "\r", ""), "`")[1]
	for _, c := range []struct {
		old, new string
		kernel   int
		cause    error
		says     string
	}{
		{"kernels 1", "kernels 3", 0, errors.ErrUnsupported, "version 3, and this gust reads versions 1 to 2"},
		{"code ptx", "code spirv", 0, errors.ErrUnsupported, "no code for CUDA"},
		{text, "", 0, cuda.ErrInvalid, "run gust build"},
		{"float64 8 8", "float64 0 8", 0, cuda.ErrInvalid, "damaged"},
		{"8 8 write", "8 8 read", 0, cuda.ErrInvalid, "changed after gust build"},
		{".b8 args[", ".b8 args[1", 0, cuda.ErrInvalid, "in the code they are"},
		{"", "", 1, cuda.ErrInvalid, "none of index 1"},
		{"", "", 0, cuda.ErrInvalid, "argument 3 (skip)"},
	} {
		call := launch.NewProgram(strings.Replace(text, c.old, c.new, 1)).Call(c.kernel, version1.Line{}, nil, int8(0), nil)
		if err := s.Launch(launch.Over(1), call); !errors.Is(err, c.cause) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("with %q: got %v, want %q", c.new, err, c.says)
		}
	}
}

func TestAFailureIsInjectedByTheGoName(t *testing.T) {
	cu := gusttest.Context(t)
	gusttest.Control(t, cu).FailKernel("Apply")
	s, err := cu.NewStream(nil)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	err = errors.Join(s.Launch(launch.Over(1), version1.ApplyCall(version1.Line{}, nil, 0, nil)), s.Wait(t.Context()))
	if !errors.Is(err, soft.ErrInjected) {
		t.Errorf("got %v", err)
	}
}
