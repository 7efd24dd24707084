// Solver finds the temperatures along a rod whose ends are held at 0 and 100
// degrees. The loop is a while node, so the device itself decides when the
// iteration has converged, and the host launches once.
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/soft"
	"github.com/gustgpu/gust/launch"
)

//go:embed kernels.ptx
var kernels []byte

const tolerance float32 = 1e-4

func main() {
	dev, err := soft.Fallback()
	if err != nil {
		log.Fatal(err)
	}
	rod := []float32{10: 100}
	rounds, err := solve(context.Background(), dev, rod)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v, %d rounds: %.1f\n", dev, rounds, rod)
}

// solve replaces the inner points of rod.
func solve(ctx context.Context, dev *cuda.Device, rod []float32) (int, error) {
	cu, err := dev.PrimaryContext()
	if err != nil {
		return 0, err
	}
	defer cu.Close() // and all that it made

	s, err1 := cu.NewStream(nil)
	x, err2 := cuda.Alloc[float32](cu, len(rod))
	rounds, err3 := cuda.Alloc[uint32](cu, 1)
	if err := errors.Join(err1, err2, err3); err != nil {
		return 0, err
	}
	loop, err := buildLoop(cu, x, rounds)
	if err != nil {
		return 0, err
	}
	count := make([]uint32, 1)
	err = errors.Join(x.Write(ctx, s, rod), cuda.Fill(s, rounds, 0), s.LaunchGraph(loop), x.Read(ctx, s, rod), rounds.Read(ctx, s, count))
	return int(count[0]), err
}

func buildLoop(cu *cuda.Context, x *cuda.Buffer[float32], rounds *cuda.Buffer[uint32]) (*cuda.Executable, error) {
	module, err1 := cu.LoadModule(kernels, nil)
	g, err2 := cu.NewGraph()
	last, err3 := cuda.Alloc[float32](cu, x.Len())
	change, err4 := cuda.Alloc[float32](cu, 1)
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return nil, err
	}
	relax, err1 := module.Kernel("relax")
	judge, err2 := module.Kernel("judge")
	more, err3 := g.NewCondition(1)
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}
	while, err := g.Add(cuda.WhileOp(more))
	if err != nil {
		return nil, err
	}

	var previous []*cuda.Node
	for _, op := range []cuda.Op{
		cuda.CopyOp(last, x),
		cuda.FillOp(change, 0),
		cuda.KernelOp(launch.Over(x.Len()-2), relax.With(x, last, x.Len()-2, change)),
		cuda.KernelOp(launch.Grid(1).Block(1), judge.With(more, change, tolerance, rounds)),
	} {
		node, err := while.Bodies()[0].Add(op, previous...)
		if err != nil {
			return nil, err
		}
		previous = []*cuda.Node{node}
	}
	return g.Instantiate()
}
