package cuda_test

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

// needHardware skips a test on the software device.
func needHardware(t *testing.T, cu *cuda.Context) {
	t.Helper()
	if isSoftware(cu) {
		testenv.Missing(t, testenv.CUDA, errors.New("GUST_DEVICE names the software device"))
	}
}

// fixture is a C file of testdata that drives a graphics API.
type fixture struct{ *ffi.Library }

// loadFixture builds source, if this machine has the headers and libraries.
func loadFixture(t *testing.T, source string, headers []string, libraries ...string) fixture {
	t.Helper()
	var flags []string
	for _, library := range libraries {
		if _, err := ffi.Open(library, ""); err != nil {
			testenv.Missing(t, testenv.Graphics, err)
		}
		flags = append(flags, "-l:"+library)
	}
	probe := exec.Command("cc", "-fsyntax-only", "-xc", "-")
	probe.Stdin = strings.NewReader("#include <" + strings.Join(headers, ">\n#include <") + ">\n")
	if out, err := probe.CombinedOutput(); err != nil {
		testenv.Missing(t, testenv.Graphics, fmt.Errorf("%w: %s", err, out))
	}
	return fixture{cudatest.Must(ffi.Open(testenv.SharedLibrary(t, "fixture.so", append([]string{source}, flags...)...), "enter"))(t)}
}

func (f fixture) call(name string, args ...ffi.Arg) int32 {
	return int32(ffi.Call(nil, f.Lookup(name), args...))
}

// ascending returns n words that count up from first.
func ascending(first uint32, n int) []uint32 {
	words := make([]uint32, n)
	for i := range words {
		words[i] = first + uint32(i)
	}
	return words
}

// openSoon opens a gate from another goroutine, late enough that a call which
// should block behind it would otherwise be over.
func openSoon(open func()) *time.Timer { return time.AfterFunc(20*time.Millisecond, open) }
