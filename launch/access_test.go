package launch_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/launch"
)

func ExampleIn() {
	dev := must(gust.Open("soft"))
	defer dev.Close()
	q, x := must(dev.NewQueue(nil)), must(gust.AllocPinned[int32](dev, 1))
	gust.Fill(q, x, 7)

	// Both follow the fill, and as they only read x, they can meet.
	meet := make(chan int32)
	q.CallHost(func(context.Context) error { meet <- x.Data()[0]; return nil }, launch.In(x))
	q.CallHost(func(context.Context) error { fmt.Println(<-meet + x.Data()[0]); return nil }, launch.In(x))
	check(q.Wait(context.Background()))
	// Output: 14
}

func ExampleOut() {
	ctx, dev := context.Background(), must(gust.Open("soft"))
	defer dev.Close()
	q, x := must(dev.NewQueue(nil)), must(gust.AllocPinned[int32](dev, 1))
	q.CallHost(func(context.Context) error { return errors.New("no data") }, x)

	// Only a command that needs nothing of x runs after its writer has failed.
	set := func(context.Context) error { x.Data()[0] = 1; return nil }
	fmt.Println(errors.Is(q.CallHost(set, x).Wait(ctx), gust.ErrDependency))
	fmt.Println(q.CallHost(set, launch.Out(x)).Wait(ctx))
	// Output:
	// true
	// <nil>
}
