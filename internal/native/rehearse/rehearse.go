// Package rehearse loads libraries in another process before this one does.
//
// A library's initializers can end the process. Two that are sound alone do so if
// they share LLVM and each brings its own clang, as distributions' builds of ROCm and
// of PoCL or Mesa can. A rehearsal turns that into an error of the later one. It has
// a shell preload the libraries, and so is for Linux only.
package rehearse

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gustgpu/gust/internal/native/ffi"
)

var (
	mu     sync.Mutex
	loaded []string
)

// ErrClash is why a library that loads alone is refused.
var ErrClash = errors.New("cannot share a process")

// Load calls load, unless one of the libraries that it may load would end the process:
// alone, beside one of an earlier Load, or beside one of rivals. They are paths, or
// names for the system's loader, and need not exist.
func Load(libraries, rivals []string, load func() error) error {
	mu.Lock()
	defer mu.Unlock()
	present, errs := make([]bool, len(libraries)), make([]error, len(libraries))
	var group sync.WaitGroup
	for i, library := range libraries {
		group.Go(func() { present[i], errs[i] = rehearse(library, slices.Concat(loaded, rivals)) })
	}
	group.Wait()
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return errs[i]
	}
	err := load()
	for i, library := range libraries {
		if present[i] && err == nil {
			loaded = append(loaded, library)
		}
	}
	return err
}

func rehearse(library string, others []string) (present bool, err error) {
	switch alone := preload(library); {
	case alone.absent:
		return false, nil
	case alone.death != "":
		return true, fmt.Errorf("loading %s would end the process (%s); repair or remove it", library, alone.death)
	}
	for _, other := range others {
		if death := preload(other, library).death; death != "" && preload(other).death == "" {
			return true, fmt.Errorf("%s %w with %s (%s)", library, ErrClash, other, death)
		}
	}
	return true, nil
}

type outcome struct {
	absent bool   // or there is no way to try
	death  string // the signal, and the process's first words
}

var outcomes sync.Map // by the value of LD_PRELOAD

func preload(libraries ...string) (o outcome) {
	list := strings.Join(libraries, ":")
	if known, ok := outcomes.Load(list); ok {
		return known.(outcome)
	}
	if runtime.GOOS != "linux" {
		return outcome{absent: true}
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	shell := exec.CommandContext(ctx, "/bin/sh", "-c", `ulimit -c 0; LD_PRELOAD=$0 exec /bin/sh -c 'echo rehearsed'`, list)
	shell.WaitDelay = time.Second
	output, err := shell.CombinedOutput()
	survived := bytes.Contains(output, []byte("rehearsed\n"))
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && !exit.Exited() && !survived {
		said, _, _ := strings.Cut(strings.TrimLeft(string(output), ": \n"), "\n")
		o.death = strings.TrimPrefix(said+"; "+exit.Error(), "; ")
	} else {
		// The loader may also be complaining of the user's own LD_PRELOAD.
		o.absent = !survived || bytes.Contains(output, []byte("'"+list+"' from LD_PRELOAD"))
	}
	outcomes.Store(list, o)
	return o
}

// First returns the one library, or none, that [ffi.Find] would load for names.
func First(names []string) []string {
	for _, folder := range append([]string{""}, ffi.Folders()...) {
		for _, name := range names {
			library := filepath.Join(folder, name)
			if _, err := os.Stat(library); err != nil && folder != "" {
				continue
			}
			if !preload(library).absent {
				return []string{library}
			}
		}
	}
	return nil
}

// OpenCLDrivers returns the libraries that an OpenCL loader may load.
func OpenCLDrivers() []string {
	drivers, places := filepath.SplitList(os.Getenv("OCL_ICD_FILENAMES")), []string{"/etc/OpenCL/vendors"}
	for _, folder := range append(filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")), ffi.Folders()...) {
		places = append(places, filepath.Join(folder, "../etc/OpenCL/vendors"))
	}
	if path := os.Getenv("OPENCL_VENDOR_PATH"); path != "" {
		places = []string{path}
	}
	var files []string
	chosen := os.Getenv("OCL_ICD_VENDORS") // a folder, one of its files, or a library
	switch info, err := os.Stat(chosen); {
	case err == nil && info.IsDir():
		places = []string{chosen}
	case strings.HasSuffix(chosen, ".icd"):
		files, places = []string{chosen, filepath.Join(places[0], chosen)}, nil
	case chosen != "":
		return append(drivers, chosen)
	}
	for _, place := range places {
		entries, _ := os.ReadDir(place)
		for _, entry := range entries {
			if strings.HasSuffix(entry.Name(), ".icd") {
				files = append(files, filepath.Join(place, entry.Name()))
			}
		}
	}
	for _, file := range files {
		if content, _ := os.ReadFile(file); len(bytes.TrimSpace(content)) > 0 {
			drivers = append(drivers, string(bytes.TrimSpace(content)))
		}
	}
	slices.Sort(drivers)
	return slices.Compact(drivers)
}
