package hip

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"unsafe"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/native/guard"
	"github.com/gustgpu/gust/internal/native/hiprtcapi"
)

// loadCompiler takes the hiprtc beside the runtime: one of another release would
// load a second runtime to ask for the GPU.
var loadCompiler = sync.OnceValues(func() (*hiprtcapi.Lib, error) {
	lib, err := load()
	if err != nil {
		return nil, err
	}
	defer guard.KeepSignals()()
	folder, file := filepath.Split(lib.Path())
	path := folder + strings.Replace(file, "amdhip64", "hiprtc", 1)
	if runtime.GOOS == "windows" {
		for _, in := range append(ffi.Folders(), folder) {
			found, _ := filepath.Glob(filepath.Join(in, "hiprtc0*.dll"))
			if found != nil {
				path = found[len(found)-1]
				break
			}
		}
	}
	library, err := ffi.Open(path, "hiprtcCompileProgram")
	if err != nil {
		return nil, failure.Newf(errors.ErrUnsupported, "HIP C++ needs hiprtc: %w; install it, or load a code object from hipcc --genco", err)
	}
	return hiprtcapi.New(library), nil
})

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
