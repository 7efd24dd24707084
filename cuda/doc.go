// Package cuda runs kernels on NVIDIA GPUs, and on gust's software device.
//
// A [Device] gives a [Context], which makes everything else: a [Stream] orders
// work, an [Event] marks a point in it, a [Buffer] is device memory, [Pinned] is
// host memory that the device can reach, and a [Module] holds each [Kernel].
//
// Every method may be called from any goroutine at any time. There is no current
// context to set and no thread to lock.
//
// The host waits with Wait, which takes a [context.Context]. Giving up a wait does
// not stop the device. Work is ordered on the device with [Stream.After].
//
// Close does not wait for the device, except for a [Borrowed] context: what pending
// work still uses is released when that work is complete. Closing a context closes
// all that it made. A closed object answers every call, a second Close included,
// with [ErrClosed].
//
// Options come as a pointer to a struct, and nil means the defaults.
//
// Each object gives out its native handle with Handle, and a Wrap function makes
// an object from a foreign one. gust cannot check what is done through either. As
// with [os.File.Fd], a handle does not keep its object alive: the collector closes one
// that is unreachable. So keep it, as a deferred Close does, while its handle is in use.
//
// In the portable package gust, a Device corresponds to a [Context] here, and a Graph
// to an [Executable].
package cuda
