package nvrtc

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/native/nvrtcapi"
)

// ErrNoLibrary means that NVRTC is not installed, or cannot be loaded.
var ErrNoLibrary = errors.New("no usable NVRTC library")

// LibraryInfo describes an installed NVRTC.
type LibraryInfo struct {
	Path    string
	Version cuda.Version

	// IncludeDirs are the toolkit's header folders that were found beside the
	// library. Without them, headers such as cuda_fp16.h cannot be included.
	IncludeDirs []string
}

// Library loads NVRTC and describes it. Where CUDA 13 and 12 are both installed
// it describes the newer, and compilations use the older only for what the newer cannot do.
func Library() (LibraryInfo, error) {
	lib, _, err := chooseLibrary(func(*library) (string, error) { return "", nil })
	if err != nil {
		return LibraryInfo{}, fmt.Errorf("nvrtc: %w", err)
	}
	info := lib.LibraryInfo
	info.IncludeDirs = slices.Clone(info.IncludeDirs)
	return info, nil
}

type library struct {
	LibraryInfo
	api           *nvrtcapi.Lib
	architectures []int32 // ascending, 86 for compute capability 8.6
	identity      string  // tells patch releases apart, which Version does not
}

// libraries holds a loader for each major version, newest first.
var libraries = []func() (*library, error){
	sync.OnceValues(func() (*library, error) { return load(13) }),
	sync.OnceValues(func() (*library, error) { return load(12) }),
}

// chooseLibrary returns the newest library for which targetOf finds a target.
func chooseLibrary(targetOf func(*library) (string, error)) (lib *library, target string, err error) {
	lib, err = firstUsable(libraries, ErrNoLibrary, "cuda-nvrtc", func(lib *library) (err error) {
		target, err = targetOf(lib)
		return err
	})
	return lib, target, err
}

// firstUsable returns the first library that loads and passes check. Otherwise it returns
// the first error of check, or, if no library loads, errAbsent with advice to install one.
func firstUsable[L any](loaders []func() (*L, error), errAbsent error, condaPackage string, check func(*L) error) (*L, error) {
	var refusal error
	var absences []string
	for _, load := range loaders {
		lib, err := load()
		if err != nil {
			absences = append(absences, err.Error())
			continue
		}
		err = check(lib)
		if err == nil {
			return lib, nil
		}
		refusal = cmp.Or(refusal, err)
	}
	return nil, cmp.Or(refusal, fmt.Errorf("%w: %s: install the CUDA toolkit or conda-forge's %s, and set CUDA_PATH to its folder",
		errAbsent, strings.Join(absences, "; "), condaPackage))
}

// fileNames returns the names of a version's library and of its builtins.
func fileNames(major, minor int32) (compiler, builtins string) {
	if runtime.GOOS == "windows" {
		return fmt.Sprintf("nvrtc64_%d0_0.dll", major), fmt.Sprintf("nvrtc-builtins64_%d%d.dll", major, minor)
	}
	return fmt.Sprintf("libnvrtc.so.%d", major), fmt.Sprintf("libnvrtc-builtins.so.%d.%d", major, minor)
}

func load(major int32) (*library, error) {
	name, _ := fileNames(major, 0)
	loaded, err := ffi.Find([]string{name}, "nvrtcGetSupportedArchs")
	if err != nil {
		return nil, err
	}
	lib := &library{api: nvrtcapi.New(loaded)}
	if err := lib.describe(); err != nil {
		return nil, fmt.Errorf("%s: %w", loaded.Path(), err)
	}
	return lib, nil
}

func (lib *library) describe() error {
	major, minor, err := lib.api.Version()
	if err != nil {
		return err
	}
	lib.Path, lib.Version = lib.api.Path(), cuda.Version{Major: int(major), Minor: int(minor)}

	count, err := lib.api.GetNumSupportedArchs()
	if err != nil || count <= 0 {
		return cmp.Or(err, errors.New("it knows no architecture"))
	}
	lib.architectures = make([]int32, count)
	if err := lib.api.GetSupportedArchs(&lib.architectures[0]); err != nil {
		return err
	}
	slices.Sort(lib.architectures)

	// A package may reach the library through a symbolic link. The headers and the builtins
	// lie near the real file.
	file, err := filepath.EvalSymlinks(lib.Path)
	if err != nil {
		return err
	}
	stat, err := os.Stat(file)
	if err != nil {
		return err
	}
	lib.identity = fmt.Sprintln(major, minor, file, stat.Size(), stat.ModTime().UnixNano())
	lib.IncludeDirs = includeDirsNear(filepath.Dir(file))

	// NVRTC opens its builtins by bare name, which finds a library that is loaded
	// already. If the builtins are not beside the file, the loader may still find them.
	_, builtins := fileNames(major, minor)
	_, _ = ffi.Open(filepath.Join(filepath.Dir(file), builtins), "")
	return nil
}

// includeDirsNear finds the headers of a library in lib, bin, bin\x64 or lib/TRIPLET.
func includeDirsNear(folder string) []string {
	for _, relative := range []string{"../include", "../../include"} {
		include := filepath.Join(folder, relative)
		if _, err := os.Stat(filepath.Join(include, "cuda_fp16.h")); err != nil {
			continue
		}
		cccl := filepath.Join(include, "cccl") // has a folder of its own since CUDA 13
		if _, err := os.Stat(cccl); err != nil {
			return []string{include}
		}
		return []string{include, cccl}
	}
	return nil
}

// ownsHeader reports whether path is one of the toolkit's headers.
func (lib *library) ownsHeader(path string) bool {
	return len(lib.IncludeDirs) > 0 && strings.HasPrefix(path, lib.IncludeDirs[0]+string(filepath.Separator))
}

func (lib *library) hasOwnCache() bool {
	return lib.Version.Major > 12 || lib.Version.Minor >= 9
}
