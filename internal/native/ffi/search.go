package ffi

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// rootVariables name the environment variables that point at a toolkit.
var rootVariables = []string{"CUDA_PATH", "CUDA_HOME", "ROCM_PATH", "HIP_PATH", "CONDA_PREFIX"}

// Find loads the first of the file names that exports symbol. It asks the
// system's loader for each, and then looks in [Folders].
func Find(names []string, symbol string) (*Library, error) {
	if !Dynamic {
		return nil, errStatic
	}
	var broken []string // why files that exist could not be loaded
	for _, name := range names {
		l, err := Open(name, symbol)
		if err == nil {
			return l, nil
		}
		// The loader names the file that it lacks. Any other message means that it
		// found the library and could not use it.
		if runtime.GOOS == "linux" && !strings.HasPrefix(err.Error(), name+": cannot open") &&
			!strings.Contains(err.Error(), name+": No such file") {
			broken = append(broken, err.Error())
		}
	}
	folders := Folders()
	for _, folder := range folders {
		for _, name := range names {
			path := filepath.Join(folder, name)
			if _, err := os.Stat(path); err != nil {
				continue
			}
			l, err := Open(path, symbol)
			if err == nil {
				return l, nil
			}
			broken = append(broken, err.Error())
		}
	}
	wanted := strings.Join(names, " or ")
	switch {
	case len(broken) > 0:
		return nil, fmt.Errorf("%s could not be loaded: %s", wanted, strings.Join(broken, "; "))
	case len(folders) == 0:
		return nil, fmt.Errorf("%s was not found by the system's loader, and none of %s names a toolkit", wanted, strings.Join(rootVariables, ", "))
	}
	return nil, fmt.Errorf("%s was not found by the system's loader or in %s", wanted, strings.Join(folders, ", "))
}

// Folders returns the library folders that exist: first in the toolkits that the
// environment names, and then in the usual installations.
func Folders() []string { return foldersOn(runtime.GOOS) }

func foldersOn(system string) []string {
	var roots []string
	for _, variable := range rootVariables {
		root := os.Getenv(variable)
		if root != "" {
			roots = append(roots, root)
		}
	}
	inside := []string{"lib", "lib64", "targets/x86_64-linux/lib", "targets/sbsa-linux/lib"}
	if system == "windows" {
		inside = []string{"bin", "bin/x64", "Library/bin", "Library/bin/x64"}
		programs := os.Getenv("ProgramFiles")
		if programs != "" { // or the patterns would be relative to the working directory
			roots = append(roots, newestFirst(filepath.Join(programs, "NVIDIA GPU Computing Toolkit/CUDA/v*"))...)
			roots = append(roots, newestFirst(filepath.Join(programs, "AMD/ROCm/*"))...)
		}
	} else {
		roots = append(roots, "/usr/lib/wsl", "/usr/local/nvidia", "/run/opengl-driver", "/usr/local/cuda", "/opt/cuda", "/opt/rocm")
		roots = append(roots, newestFirst("/usr/local/cuda-*")...)
	}
	var folders []string
	for _, root := range roots {
		for _, sub := range inside {
			folder, err := filepath.Abs(filepath.Join(root, sub))
			if err != nil || slices.Contains(folders, folder) {
				continue
			}
			if _, err := os.Stat(folder); err == nil {
				folders = append(folders, folder)
			}
		}
	}
	return folders
}

func newestFirst(pattern string) []string {
	matches, _ := filepath.Glob(pattern)
	slices.Reverse(matches)
	return matches
}
