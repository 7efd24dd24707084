package guard

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gustgpu/gust/internal/native/ffi"
)

var (
	mu     sync.Mutex
	loaded []string // by earlier calls of Preflight
)

// ErrClash is why a library that loads alone is refused.
var ErrClash = errors.New("cannot share a process")

// Preflight calls load, unless one of the libraries that load may open would end the
// process: alone, beside a library of an earlier Preflight, or beside one of rivals.
// Libraries are paths, or names for the system's loader, and need not exist.
//
// A library's initializers can end the process. Two libraries that are sound alone do so
// if they share LLVM and each brings its own clang, as distributions' builds of ROCm and
// of PoCL or Mesa can. Preflight tries them in a shell first, and turns the crash into
// an error for the later library. It checks on Linux only.
func Preflight(libraries, rivals []string, load func() error) error {
	mu.Lock()
	defer mu.Unlock()
	present, errs := make([]bool, len(libraries)), make([]error, len(libraries))
	var group sync.WaitGroup
	for i, library := range libraries {
		group.Go(func() { present[i], errs[i] = try(library, slices.Concat(loaded, rivals)) })
	}
	group.Wait()
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	err := load()
	for i, library := range libraries {
		if present[i] && err == nil {
			loaded = append(loaded, library)
		}
	}
	return err
}

// try loads library in another process, alone and then beside each of others.
func try(library string, others []string) (present bool, err error) {
	alone := preload(library)
	switch {
	case alone.absent:
		return false, nil
	case alone.crash != "":
		return true, fmt.Errorf("loading %s would end the process (%s); repair or remove it", library, alone.crash)
	}
	for _, other := range others {
		crash := preload(other, library).crash
		if crash != "" && preload(other).crash == "" {
			return true, fmt.Errorf("%s %w with %s (%s)", library, ErrClash, other, crash)
		}
	}
	return true, nil
}

// An outcome is what became of a shell that preloaded libraries.
type outcome struct {
	absent bool   // the library does not exist, or there is no way to try it
	crash  string // the first line of the shell's output, and the signal that ended it
}

var outcomes sync.Map // by the value of LD_PRELOAD

func preload(libraries ...string) (o outcome) {
	list := strings.Join(libraries, ":")
	if known, ok := outcomes.Load(list); ok {
		return known.(outcome)
	}
	if runtime.GOOS != "linux" || !ffi.Dynamic {
		return outcome{absent: true}
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	shell := exec.CommandContext(ctx, "/bin/sh", "-c", `ulimit -c 0; LD_PRELOAD=$0 exec /bin/sh -c 'echo survived'`, list)
	shell.WaitDelay = time.Second
	output, err := shell.CombinedOutput()
	survived := bytes.Contains(output, []byte("survived\n"))
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && !exit.Exited() && !survived {
		said, _, _ := strings.Cut(strings.TrimLeft(string(output), ": \n"), "\n")
		o.crash = strings.TrimPrefix(said+"; "+exit.Error(), "; ")
	} else {
		// The loader may also be complaining of the user's own LD_PRELOAD.
		o.absent = !survived || bytes.Contains(output, []byte("'"+list+"' from LD_PRELOAD"))
	}
	outcomes.Store(list, o)
	return o
}
