package trace_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/soft"
	"github.com/gustgpu/gust/trace"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func Example() {
	dev := must(gust.Open("any"))
	defer dev.Close()
	q := must(dev.NewQueue(&gust.QueueOptions{Timed: true}))
	t := trace.New(nil)
	defer t.Close()
	check(t.AddQueue("main", q))

	x := must(gust.Alloc[float32](dev, 1000))
	for i := range 3 {
		gust.Fill(q.Named("reset"), x, float32(i))
	}
	check(q.Wait(context.Background()))

	folder := must(os.MkdirTemp("", "trace"))
	defer func() { check(os.RemoveAll(folder)) }()
	check(t.Save(filepath.Join(folder, "timeline.html")))
	for _, total := range t.Summary() {
		fmt.Println(total.Name, total.Count, total.Bytes)
	}
	// Output: reset 3 12000
}

func ExampleTrace_AddStream() {
	cu := must(must(soft.Fallback()).PrimaryContext())
	defer cu.Close()
	s := must(cu.NewStream(nil))
	t := trace.New(nil)
	defer t.Close()
	check(t.AddStream("worker", s))

	check(cuda.Fill(s, must(cuda.Alloc[byte](cu, 64)), 1))
	check(s.Wait(context.Background()))
	total := t.Summary()[0]
	fmt.Println(total.Name, total.Count, total.Bytes)
	// Output: fill 1 64
}
