// Package progress is what a kernel needs in order to wait for another block without ever hanging.
// The compiler replaces its functions. Only kernels with //gust:gpu can use them.
package progress

// CanWait reports whether a block that has started is sure to go on while another waits for it. It
// is a constant of the target, so other targets drop the code that it guards.
func CanWait() bool { return false }

// Faulted reports whether a thread of the launch has faulted, so that a wait for it might never end.
// It is slow, and false unless [CanWait].
func Faulted() bool { return false }
