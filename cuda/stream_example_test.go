package cuda_test

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/launch"
)

func ExampleStream_After() {
	ctx, cu, producer := start()
	defer cu.Close()

	consumer, filled := must(cu.NewStream(nil)), must(cu.NewEvent(nil))
	x, result := must(cuda.Alloc[int32](cu, 2)), make([]int32, 2)
	check(cuda.Fill(producer, x, 7), producer.Record(filled))
	check(consumer.After(filled), x.Read(ctx, consumer, result))
	fmt.Println(result)
	// Output: [7 7]
}

func ExampleEvent_Done() {
	_, cu, s := start()
	defer cu.Close()

	e := must(cu.NewEvent(nil))
	check(cuda.Fill(s, must(cuda.Alloc[byte](cu, 1<<20)), 1), s.Record(e))
	select {
	case <-e.Done():
		fmt.Println("done:", e.Err())
	case <-time.After(time.Minute):
		fmt.Println("still running")
	}
	// Output: done: <nil>
}

func ExampleEvent_Since() {
	ctx, cu, s := start()
	defer cu.Close()

	timed := &cuda.EventOptions{Timed: true}
	begin, end := must(cu.NewEvent(timed)), must(cu.NewEvent(timed))
	x := must(cuda.Alloc[byte](cu, 1<<20))
	check(s.Record(begin), cuda.Fill(s, x, 1), s.Record(end), end.Wait(ctx))
	fmt.Println(must(end.Since(begin)) > 0)
	// Output: true
}

func ExampleEvent_AfterFunc() {
	_, cu, s := start()
	defer cu.Close()

	x, e, closed := must(cuda.Alloc[byte](cu, 64)), must(cu.NewEvent(nil)), make(chan error)
	check(cuda.Fill(s, x, 1), s.Record(e))
	e.AfterFunc(func(err error) {
		check(err)
		closed <- x.Close() // a host function could not do this
	})
	fmt.Println(<-closed)
	// Output: <nil>
}

func ExampleStream_CallHost() {
	ctx, cu, s := start()
	defer cu.Close()

	host := must(cuda.AllocPinned[int32](cu, 2))
	data := host.Data()
	check(cuda.Fill(s, host, 3), s.CallHost(func() error {
		fmt.Println(data)
		return nil
	}), s.Wait(ctx))
	// Output: [3 3]
}

func ExampleStream_Values() {
	ctx, cu, s := start()
	defer cu.Close()

	words := must(cuda.AllocPinned[uint32](cu, 2))
	check(s.Values(cuda.AwaitValue(words.Slice(0, 1), cuda.AtLeast, 1), cuda.WriteValue(words.Slice(1, 2), 42)))
	fmt.Println(must(s.Query()))

	atomic.StoreUint32(&words.Data()[0], 1)
	check(s.Wait(ctx))
	fmt.Println(words.Data()[1])
	// Output:
	// false
	// 42
}

func ExampleAllocFrom() {
	ctx, cu, s := start()
	defer cu.Close()

	pool, result := must(cu.NewPool(nil)), make([]int32, 1)
	for i := range int32(3) {
		scratch := must(cuda.AllocFrom[int32](pool, s, 1))
		check(cuda.Fill(s, scratch, i), scratch.Read(ctx, s, result), scratch.Close())
		fmt.Print(result)
	}
	// Output: [0][1][2]
}

func ExampleContext_NewGreenContexts() {
	ctx, cu, urgent := start()
	defer cu.Close()

	// Where the device cannot be divided, an ordinary stream does the work.
	if parts, _, err := cu.NewGreenContexts(1, 8); !errors.Is(err, errors.ErrUnsupported) {
		urgent = must(must(parts, err)[0].NewStream(nil))
	}
	x, got := must(cuda.Alloc[float32](cu, 2)), make([]float32, 2)
	check(cuda.Fill(urgent, x, 1), urgent.Launch(launch.Over(2), kernel(cu, "saxpy").With(float32(2), x, x, 2)), x.Read(ctx, urgent, got))
	fmt.Println(got)
	// Output: [3 3]
}
