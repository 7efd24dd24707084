package guard

import (
	"os/signal"
	"syscall"
	"testing"

	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/testing/bindingtest"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

const greedy = `#include <signal.h>
#include <unistd.h>
static void die(int s) { _exit(9); }
__attribute__((constructor)) void start(void) { signal(SIGSEGV, die); signal(SIGTERM, die); }`

var nowhere *int

func TestKeepSignals(t *testing.T) {
	if !testenv.InOwnProcess(t) {
		return
	}
	library := testenv.SharedLibrary(t, "libgreedy.so", bindingtest.WriteFile(t, "greedy.c", greedy))
	before, restore := sigaction(syscall.SIGTERM, nil), KeepSignals()
	if _, err := ffi.Open(library, ""); err != nil {
		t.Fatal(err)
	}
	if !sigaction(syscall.SIGSEGV, nil).foreign() {
		t.Fatal("the library took no handler")
	}
	overlapping := KeepSignals()
	signal.Ignore(syscall.SIGUSR1)
	restore()
	overlapping()
	if sigaction(syscall.SIGTERM, nil) != before || sigaction(syscall.SIGUSR1, nil).handler != ignore {
		t.Error("the library's change has stayed, or the program's has gone")
	}
	defer func() {
		if recover() == nil {
			t.Error("a nil dereference did not panic")
		}
	}()
	*nowhere = 1
}
