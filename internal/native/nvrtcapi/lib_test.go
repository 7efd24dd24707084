package nvrtcapi

import (
	"errors"
	"strings"
	"testing"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/testing/bindingtest"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

func open(t *testing.T, path string) *Lib {
	t.Helper()
	library, err := ffi.Open(path, "nvrtcVersion")
	if err != nil {
		t.Fatal(err)
	}
	return New(library)
}

func toolkit(t *testing.T) *Lib {
	t.Helper()
	return open(t, bindingtest.ToolkitPath(t, driver.HeaderVersion, "lib/libnvrtc.so"))
}

func TestConstants(t *testing.T) {
	bindingtest.Check(t, facts, "nvrtc.h", "-isystem", bindingtest.ToolkitPath(t, driver.HeaderVersion, "include"))
}

func TestEverySymbolResolves(t *testing.T) {
	lib := toolkit(t)
	for i, s := range symbols {
		if lib.Func(i) == 0 {
			t.Errorf("no %s", s.Name)
		}
	}
}

func TestErrorNames(t *testing.T) {
	if got := Error(99).Error(); got != "NVRTC error 99" {
		t.Errorf("an unknown error is %q", got)
	}
	lib := toolkit(t)
	for _, e := range []Error{ErrOutOfMemory, ErrCompilation, ErrNameExpressionNotValid} {
		if want, err := lib.GetErrorString(e); err != nil || e.Error() != want {
			t.Errorf("error %d is %q, and NVRTC says %q, %v", e, e.Error(), want, err)
		}
	}
}

func TestProgram(t *testing.T) {
	lib := toolkit(t)
	program, err := lib.CreateProgram("", "empty.cu", 0, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	option := &[]byte("--nonsense\x00")[0]
	if err := lib.CompileProgram(program, 1, &option); !errors.Is(err, ErrInvalidOption) {
		t.Fatalf("got %v, want %v", err, ErrInvalidOption)
	}
	size, err := lib.GetProgramLogSize(program)
	if err != nil {
		t.Fatal(err)
	}
	log := make([]byte, size)
	if err := lib.GetProgramLog(program, &log[0]); err != nil || !strings.Contains(string(log), "--nonsense") {
		t.Errorf("the log is %q, %v", log, err)
	}
	if err := lib.DestroyProgram(&program); err != nil {
		t.Error(err)
	}
}

func TestMissingSymbol(t *testing.T) {
	source := bindingtest.WriteFile(t, "old.c", "int nvrtcVersion(int *major, int *minor) { *major = 12; *minor = 1; return 0; }")
	lib := open(t, testenv.SharedLibrary(t, "libnvrtc.so", source))
	if _, err := lib.GetNumSupportedArchs(); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "nvrtcGetNumSupportedArchs") {
		t.Errorf("got %v, want an unsupported nvrtcGetNumSupportedArchs", err)
	}
	if major, minor, err := lib.Version(); major != 12 || minor != 1 || err != nil {
		t.Errorf("got version %d.%d, %v; want 12.1", major, minor, err)
	}
}
