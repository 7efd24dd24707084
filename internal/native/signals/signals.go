// Package signals takes Go's signal handlers back from C libraries.
//
// Runtimes that embed LLVM install handlers for crashes and interrupts as they
// load or compile. Those swallow signals that the program asked for, and one that
// does not run on the alternate stack makes a nil dereference fatal.
package signals

// Keep notes the handlers, and returns a function that puts back those that a
// library has replaced since:
//
//	defer signals.Keep()()
//
// It does so on Linux only.
func Keep() (restore func()) { return keep() }
