package signals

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
	// The real-time signals, from here on, are for libraries to claim.
	standardSignals = 32
)

func sigaction(signal syscall.Signal, set *action) (old action) {
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal),
		uintptr(unsafe.Pointer(set)), uintptr(unsafe.Pointer(&old)), unsafe.Sizeof(old.mask), 0, 0)
	return old
}

// goHandler is the runtime's one handler. It preempts with SIGURG, which no
// library takes.
var goHandler = sync.OnceValue(func() uintptr { return sigaction(syscall.SIGURG, nil).handler })

func (a action) foreign() bool { return a.handler > ignore && a.handler != goHandler() }

func keep() (restore func()) {
	var before [standardSignals]action
	for signal := syscall.Signal(1); signal < standardSignals; signal++ {
		before[signal] = sigaction(signal, nil)
	}
	return func() {
		for signal := syscall.Signal(1); signal < standardSignals; signal++ {
			// Any other change is package signal's, or an overlapping Keep's.
			if !before[signal].foreign() && sigaction(signal, nil).foreign() {
				sigaction(signal, &before[signal])
			}
		}
	}
}
