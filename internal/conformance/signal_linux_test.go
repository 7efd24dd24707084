package conformance

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"testing"
	"time"
	"unsafe"
)

// handlers returns the handler and the flags of each standard signal.
func handlers() (all [32][2]uintptr) {
	for s := 1; s < len(all); s++ {
		var action [4]uintptr
		_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(s), 0, uintptr(unsafe.Pointer(&action)), 8, 0, 0)
		all[s] = [2]uintptr(action[:])
	}
	return all
}

// handlersAtStart are those from before any runtime was loaded.
var handlersAtStart = handlers()

var nowhere *int

// Runtimes that embed LLVM install handlers as they load, and as they compile.
func TestSignalsRemainGos(t *testing.T) {
	r := newRig(t)
	if code, _ := r.language().kernels(t); r.language().broken != "" { // it is source, and this is in no cache
		r.module = keep(r.dev.LoadModule(fmt.Appendf(code, "// %v\n", time.Now().UnixNano()), nil))(t)
	}
	x := upload[uint32](r, 1)
	r.complete(r.blend(r.q, x, x, 0))
	for s, now := range handlers() {
		if now != handlersAtStart[s] {
			t.Errorf("the handler and the flags of %q were %#x, and are %#x", syscall.Signal(s), handlersAtStart[s], now)
		}
	}

	func() {
		defer func() {
			if _, ok := recover().(runtime.Error); !ok {
				t.Error("a nil dereference did not panic")
			}
		}()
		*nowhere = 1
	}()
	for _, s := range []syscall.Signal{syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2} {
		received := make(chan os.Signal, 1)
		signal.Notify(received, s)
		r.ok(syscall.Kill(os.Getpid(), s))
		r.eventually(s.String()+" arrives", func() bool { return len(received) == 1 })
		signal.Stop(received)
	}
}
