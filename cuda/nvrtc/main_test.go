package nvrtc

import (
	"flag"
	"log"
	"os"
	"path/filepath"
	"testing"

	"github.com/gustgpu/gust/internal/testing/testenv"
)

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "nvrtc")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder) //nolint:errcheck // It is only a temporary folder.
	for _, variable := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		_ = os.Setenv(variable, folder)
	}
	// An example cannot skip itself.
	flag.Parse()
	if flag.Lookup("test.skip").Value.String() == "" {
		if _, err := Library(); err != nil {
			_ = flag.Set("test.skip", "^Example")
		} else if _, err := Linker(); err != nil {
			_ = flag.Set("test.skip", "^ExampleLink")
		}
	}
	m.Run()
}

func needNVRTC(t *testing.T) {
	t.Helper()
	if _, err := Library(); err != nil {
		testenv.Missing(t, testenv.NVRTC, err)
	}
}

func needHeaders(t *testing.T) {
	t.Helper()
	needNVRTC(t)
	testenv.ToolkitPath(t, "include/cuda_fp16.h")
}

func mustCompile(t *testing.T, source string, opts *Options) *Program {
	t.Helper()
	p, err := CompileFor(t.Context(), "compute_80", source, opts)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func writeFiles(t *testing.T, files map[string]string) {
	t.Helper()
	for path, text := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}
