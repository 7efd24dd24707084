// Package gust runs work on any vendor's GPU, through queues and events.
//
// [Open] returns a [Device], which makes buffers, modules and queues. A [Queue]
// takes commands, and gives an [Event] for each. Commands are ordered by the memory
// that they read and write, and otherwise run side by side:
//
//	gust.Copy(q, x, pinnedX)
//	gust.Copy(q, y, pinnedY)                         // overlaps the first
//	q.Launch(launch.Over(n), saxpy.With(a, x, y, n)) // after both
//	err := y.Read(ctx, q, ys)                        // after the kernel
//
// A command that is wrong, or that fails later, fails its event and the commands
// that depend on it. So it is enough to check the last result, or [Queue.Wait].
//
// Everything is safe from any goroutine. Closing what pending work uses is safe too:
// its release follows that work.
//
// As with [os.File.Fd], a native handle does not keep its object alive: the collector
// closes one that is unreachable. So keep it, as a deferred Close does, while its
// handle is in use.
//
// The page docs/queues.md is the manual. Package [github.com/gustgpu/gust/cuda] has
// what only NVIDIA's GPUs do, and shares buffers, streams and events with this one.
// A [Device] corresponds to a Context there, and a [Graph] to an Executable.
package gust
