// Package bigstack runs C code that recurses deeply, such as a compiler.
//
// C runs on its thread's stack, which is between 128 KiB and 8 MiB and cannot
// grow, and overflowing it ends the process.
package bigstack

import (
	"fmt"
	"sync"

	"github.com/gustgpu/gust/internal/native/ffi"
)

// size is address space: only the pages that are reached cost memory.
const size = 512 << 20

// work hands each new thread its one function. The threads are alike, so it
// does not matter which gets which.
var work = make(chan func())

var threadMain = sync.OnceValue(func() ffi.Func {
	return ffi.Callback(func(uintptr) uintptr {
		(<-work)()
		return 0
	})
})

// Go starts f on a new thread, where the C functions that it calls have a stack
// of 512 MiB.
func Go(f func()) error {
	if err := startThread(threadMain()); err != nil {
		return fmt.Errorf("start a thread with a stack of %d MiB: %w", size>>20, err)
	}
	work <- f
	return nil
}

// Do is [Go], and waits for f.
func Do(f func() error) error {
	done := make(chan error, 1)
	if err := Go(func() { done <- f() }); err != nil {
		return err
	}
	return <-done
}
