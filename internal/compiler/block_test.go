package compiler

import (
	"errors"
	"strings"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/launch"
)

func TestDeclaredBlock(t *testing.T) {
	t.Parallel()
	p := loadBodies(t, `
const side = 4
var size = 4

//gust:kernel
//gust:block side side/2
func Plane(x []int32) { kernel.AtomicAdd(&x[0], 1) }

//gust:kernel
//gust:block size
func BadVariable() {}

//gust:kernel
//gust:block 0
func BadZero() {}

//gust:kernel
//gust:block 64 64
func BadLarge() {}

//gust:kernel
//gust:block
func BadEmpty() {}

//gust:kernel
//gust:block 1
//gust:block 2
func BadTwice() {}`, nil)
	_, err := compileAll(p)
	for _, want := range []string{"size is not an integer constant", "size 0 is not from 1", "has 4096 threads", "has 0 sizes", "has a block already"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("no %q in %v", want, err)
		}
	}

	kernels, err := kernelsIn(p, p.Syntax)
	check(t, err)
	compiled, err := compile(p, kernels[len(kernels)-1:], true)
	check(t, err)
	dev := gusttest.Device(t)
	q, err := dev.NewQueue(nil)
	check(t, err)
	defer q.Close()
	count, err := gust.Alloc[int32](dev, 1)
	check(t, err)
	defer count.Close()
	call := launch.NewProgram(compiled.String()).Call(0, count)
	for _, config := range []launch.Config{launch.Over2(5, 1), launch.Grid(3), launch.Grid(1).Block(4, 2)} {
		q.Launch(config, call)
	}
	got := make([]int32, 1)
	check(t, count.Read(t.Context(), q, got))
	if got[0] != (2+3+1)*8 {
		t.Errorf("%d threads ran", got[0])
	}
	for want, config := range map[string]launch.Config{"requires [4 2 1]; leave Block out": launch.Grid(1).Block(8), "use launch.Over2": launch.Over(8)} {
		if err := q.Launch(config, call).Wait(t.Context()); !errors.Is(err, gust.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
