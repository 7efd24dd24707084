package nccl_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/nccl"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// This needs a GPU. The program examples/allreduce has several ranks.
func Example() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	cu := must(must(cuda.DeviceAt(0)).PrimaryContext())
	defer cu.Close()

	const rank, size = 0, 1
	id := must(nccl.NewID()) // in one process, which sends its bytes to the others
	comm := must(nccl.Join(ctx, cu, id, rank, size))

	s, x := must(cu.NewStream(nil)), must(cuda.Alloc[float32](cu, 1024))
	fmt.Println(errors.Join(
		cuda.Fill(s, x, rank),
		comm.Submit(ctx, s, nccl.AllReduce(x, x, nccl.Sum)),
		comm.Wait(ctx, s),
		comm.Close(), cu.Reclaim(ctx)))
}
