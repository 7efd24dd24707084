package main

import (
	"context"
	"errors"
	"log"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/cublas"
	_ "github.com/gustgpu/gust/cuda/cublas/softblas" // for one rank without a GPU
	"github.com/gustgpu/gust/cuda/nccl"
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

const samples, features = 4099, 6

//go:generate go tool gust build

// observe makes up samples from the first on. The true weights are 1, 2, 3 and so on.
//
//gust:kernel
func observe(first int, x, y []float64) {
	if i := kernel.Global().X; i < len(y) {
		seed := uint64(first+i) * (features + 1)
		y[i] = noise(seed) / 10
		for j := range features {
			x[i*features+j] = noise(seed + 1 + uint64(j))
			y[i] += float64(j+1) * x[i*features+j]
		}
	}
}

// noise hashes a seed to a number from -1 to 1.
func noise(seed uint64) float64 {
	for range 3 {
		seed = (seed ^ seed>>29 + 1) * 0x9e3779b97f4a7c15
	}
	return float64(int64(seed)) / (1 << 63)
}

// descend takes one step against the gradient of all samples.
//
//gust:kernel
func descend(weights, gradient []float64) {
	if i := kernel.Global().X; i < len(weights) {
		weights[i] -= 2 * gradient[i] / samples
	}
}

// fit returns the weights that minimise |x·w - y|. Each rank holds its share of the
// rows. With one rank, comm is nil.
func fit(ctx context.Context, cu *cuda.Context, comm *nccl.Comm, steps int) ([]float64, error) {
	first, rows := 0, samples
	if comm != nil {
		first = samples * comm.Rank() / comm.Size()
		rows = samples*(comm.Rank()+1)/comm.Size() - first
	}
	s, err1 := cu.NewStream(nil)
	blas, err2 := cublas.New(cu)
	all, err3 := cuda.Alloc[float64](cu, rows*features+2*rows+2*features)
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}
	taken := 0
	take := func(n int) *cuda.Buffer[float64] { taken += n; return all.Slice(taken-n, taken) }
	x, y, residual, weights, gradient := take(rows*features), take(rows), take(rows), take(features), take(features)
	matrix := cublas.Matrix[float64]{Data: x, Rows: rows, Cols: features}
	type vector = cublas.Vector[float64]

	err := errors.Join(s.Launch(launch.Over(rows), observeCall(first, x, y)), cuda.Fill(s, weights, 0))
	for step := 0; step < steps && err == nil; step++ {
		err = errors.Join(
			cuda.Copy(s, residual, y),
			cublas.Gemv(blas, s, 1, matrix, vector{Data: weights}, -1, vector{Data: residual}),
			cublas.Gemv(blas, s, 1, matrix.T(), vector{Data: residual}, 0, vector{Data: gradient}))
		if err == nil && comm != nil {
			// Waiting here is how a rank learns that another has died.
			if err = comm.Submit(ctx, s, nccl.AllReduce(gradient, gradient, nccl.Sum)); err == nil {
				err = comm.Wait(ctx, s)
			}
		}
		if err == nil {
			err = s.Launch(launch.Over(features), descendCall(weights, gradient))
		}
		if step%100 == 99 {
			log.Println("step", step+1)
		}
	}
	if err != nil {
		return nil, err
	}
	result := make([]float64, features)
	return result, weights.Read(ctx, s, result)
}
