package hip

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/native/guard"
	"github.com/gustgpu/gust/internal/native/hiprtcapi"
)

var loadCompiler = sync.OnceValues(func() (*hiprtcapi.Lib, error) {
	lib, err := load()
	if err != nil {
		return nil, err
	}
	defer guard.KeepSignals()()
	library, err := ffi.Open(compilerPath(lib.Path(), ffi.Folders()), "hiprtcCompileProgram")
	if err != nil {
		return nil, failure.Newf(errors.ErrUnsupported, "HIP C++ needs hiprtc: %w; install it and set HIP_PATH, or load a code object from hipcc --genco", err)
	}
	return hiprtcapi.New(library), nil
})

// compilerPath looks for hiprtc beside the runtime and then in folders, as on Windows the runtime
// comes with the driver and hiprtc with the SDK. It takes only the runtime's major version, since
// another would load a second runtime to ask for the GPU. Failing that, it leaves it to the loader.
func compilerPath(runtime string, folders []string) string {
	beside, file := filepath.Split(runtime)
	pattern := strings.Replace(file, "amdhip64", "hiprtc", 1)
	version, onWindows := strings.CutPrefix(file, "amdhip64_")
	if onWindows { // amdhip64_6.dll goes with hiprtc0604.dll
		pattern = "hiprtc0" + strings.Replace(version, ".", "*.", 1)
	}
	for _, folder := range append([]string{beside}, folders...) {
		entries, _ := os.ReadDir(folder)
		for _, entry := range slices.Backward(entries) {
			matches, _ := filepath.Match(pattern, entry.Name())
			if matches {
				return filepath.Join(folder, entry.Name())
			}
		}
	}
	return pattern
}

// Compiler returns hiprtc's path and version.
func Compiler() (path, version string, err error) {
	lib, err := loadCompiler()
	if err != nil {
		return "", "", err
	}
	major, minor, err := lib.Version()
	return lib.Path(), fmt.Sprintf("%d.%d", major, minor), err
}

// compile turns HIP C++ into a code object. Unless the flags name an architecture, hiprtc
// compiles for the current device, so it runs inside within, which chooses that device.
func compile(within func(func() error) error, source string, flags []string) (code []byte, err error) {
	lib, err := loadCompiler()
	if err != nil {
		return nil, err
	}
	options := make([]*byte, len(flags))
	for i, flag := range flags {
		options[i], err = ffi.CString("a flag", flag)
		if err != nil {
			return nil, failure.Invalidf("%w", err)
		}
	}
	defer guard.KeepSignals()()
	program, err := lib.CreateProgram(source, "source.hip", 0, nil, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = lib.DestroyProgram(&program) }()
	err = guard.OnBigStack(func() error {
		return within(func() error { return lib.CompileProgram(program, int32(len(options)), unsafe.SliceData(options)) })
	})
	if errors.Is(err, hiprtcapi.ErrCompilation) {
		log, _ := ffi.Output(program, lib.GetProgramLogSize, lib.GetProgramLog)
		return nil, failure.Compile(cmp.Or(strings.TrimRight(string(log), "\x00"), err.Error()))
	}
	if err != nil {
		return nil, err
	}
	return ffi.Output(program, lib.GetCodeSize, lib.GetCode)
}
