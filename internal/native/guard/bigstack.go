package guard

import (
	"fmt"
	"sync"

	"github.com/gustgpu/gust/internal/native/ffi"
)

// stackSize is address space: only the pages that are reached cost memory.
const stackSize = 512 << 20

// work hands each new thread its one function. The threads are alike, so it
// does not matter which gets which.
var work = make(chan func())

var threadMain = sync.OnceValue(func() ffi.Func {
	return ffi.Callback(func(uintptr) uintptr {
		(<-work)()
		return 0
	})
})

// StartOnBigStack starts f on a new thread, where the C functions that it calls have
// a stack of 512 MiB. It is for code that recurses deeply, such as a compiler: C runs
// on its thread's stack, which is otherwise between 128 KiB and 8 MiB and cannot grow,
// and overflowing it ends the process.
func StartOnBigStack(f func()) error {
	if err := startThread(threadMain()); err != nil {
		return fmt.Errorf("start a thread with a stack of %d MiB: %w", stackSize>>20, err)
	}
	work <- f
	return nil
}

// OnBigStack is [StartOnBigStack], and waits for f.
func OnBigStack(f func() error) error {
	done := make(chan error, 1)
	if err := StartOnBigStack(func() { done <- f() }); err != nil {
		return err
	}
	return <-done
}
