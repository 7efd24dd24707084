package guard

import (
	"sync"
	"syscall"
	"unsafe"
)

// action is the kernel's struct sigaction on amd64 and arm64.
type action struct {
	handler, flags, restorer uintptr
	mask                     uint64
}

const (
	ignore = 1 // SIG_IGN; SIG_DFL is 0
	// The real-time signals, from this number on, are for libraries to claim.
	standardSignals = 32
)

func sigaction(signal syscall.Signal, set *action) (old action) {
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal),
		uintptr(unsafe.Pointer(set)), uintptr(unsafe.Pointer(&old)), unsafe.Sizeof(old.mask), 0, 0)
	return old
}

// goHandler is the one handler that Go's runtime uses for all signals. It is read from
// SIGURG, with which the runtime preempts, and which no library takes.
var goHandler = sync.OnceValue(func() uintptr { return sigaction(syscall.SIGURG, nil).handler })

func (a action) foreign() bool { return a.handler > ignore && a.handler != goHandler() }

// KeepSignals notes the signal handlers, and returns a function that puts back each
// one that a library has replaced since:
//
//	defer guard.KeepSignals()()
//
// Runtimes that embed LLVM install handlers for crashes and interrupts as they load or
// compile. Such a handler swallows signals that the program asked for, and makes a nil
// dereference fatal if it does not run on the alternate stack.
func KeepSignals() (restore func()) {
	var before [standardSignals]action
	for signal := syscall.Signal(1); signal < standardSignals; signal++ {
		before[signal] = sigaction(signal, nil)
	}
	return func() {
		for signal := syscall.Signal(1); signal < standardSignals; signal++ {
			// Any other change is package signal's, or an overlapping KeepSignals call's.
			if !before[signal].foreign() && sigaction(signal, nil).foreign() {
				sigaction(signal, &before[signal])
			}
		}
	}
}
