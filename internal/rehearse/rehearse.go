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

	"github.com/gustgpu/gust/internal/ffi"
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
	said, died := preload(library)
	if died {
		return true, fmt.Errorf("loading %s would end the process (%s); repair or remove it", library, said)
	}
	if runtime.GOOS != "linux" || strings.Contains(said, "cannot be preloaded") {
		return false, nil
	}
	for _, other := range others {
		if said, died := preload(other, library); died {
			if _, alone := preload(other); !alone {
				return true, fmt.Errorf("%s %w with %s (%s)", library, ErrClash, other, said)
			}
		}
	}
	return true, nil
}

// preload returns the first thing that the process said, and whether a signal ended
// it. Where there is no shell to try with, it did not.
func preload(libraries ...string) (said string, died bool) {
	if runtime.GOOS != "linux" {
		return "", false
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	shell := exec.CommandContext(ctx, "/bin/sh", "-c", `ulimit -c 0; LD_PRELOAD=$0 exec /bin/sh -c 'echo rehearsed'`, strings.Join(libraries, ":"))
	shell.WaitDelay = time.Second
	output, err := shell.CombinedOutput()
	said, _, _ = strings.Cut(strings.TrimLeft(string(output), ": \n"), "\n")
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && !exit.Exited() && !bytes.Contains(output, []byte("rehearsed\n")) {
		return strings.TrimPrefix(said+"; "+exit.Error(), "; "), true
	}
	return said, false
}

// Everywhere returns all that [ffi.Find] may load for names.
func Everywhere(names []string) []string {
	all := slices.Clone(names)
	for _, folder := range ffi.Folders() {
		for _, name := range names {
			if _, err := os.Stat(filepath.Join(folder, name)); err == nil {
				all = append(all, filepath.Join(folder, name))
			}
		}
	}
	return all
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
