package nvrtc

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/native/nvrtcapi"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

// NVRTC opens its builtins by bare name. Some packages of it have a run path that
// finds them, so this uses a stand-in without one, in a folder the loader ignores.
func TestBuiltinsBesideALibraryLoadedByPath(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the stand-in opens a Linux file name")
	}
	t.Chdir(t.TempDir())
	writeFiles(t, map[string]string{"builtins.c": "int builtins;", "nvrtc.c": `#include <dlfcn.h>
		int nvrtcVersion(int *major, int *minor) { *major = 98; *minor = 7; return 0; }
		int nvrtcGetNumSupportedArchs(int *n) { *n = 1; return 0; }
		int nvrtcGetSupportedArchs(int *all) { *all = 80; return 0; }
		int nvrtcCompileProgram(void) { return dlopen("libnvrtc-builtins.so.98.7", RTLD_LAZY) ? 0 : 7; }`})
	name, builtins := fileNames(98, 7)
	path := testenv.SharedLibrary(t, name, "nvrtc.c", "-ldl")
	if err := os.Rename(testenv.SharedLibrary(t, builtins, "builtins.c", "-Wl,-soname,"+builtins), filepath.Join(filepath.Dir(path), builtins)); err != nil {
		t.Fatal(err)
	}
	if !testenv.InOwnProcess(t) { // libraries are never unloaded
		return
	}
	lib := &library{api: nvrtcapi.New(cudatest.Must(ffi.Open(path, "nvrtcVersion"))(t))}
	cudatest.Fails(t, lib.api.CompileProgram(0, 0, nil), nvrtcapi.ErrBuiltinOperationFailure)
	if err := lib.describe(); err != nil {
		t.Fatal(err)
	}
	if err := lib.api.CompileProgram(0, 0, nil); err != nil {
		t.Errorf("the builtins are not found: %v", err)
	}
}
