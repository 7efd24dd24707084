//go:build linux

package main

import (
	"bytes"
	_ "embed"
	"path/filepath"
	"testing"

	"github.com/gustgpu/gust/internal/testing/bindingtest"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

//go:embed library/library.c
var source string

func TestBytesPassBothWays(t *testing.T) {
	var args []string
	if !linked {
		runtime := testenv.ToolkitPath(t, "lib/libcudart.so")
		args = append(args, testenv.SharedLibrary(t, "library.so", bindingtest.WriteFile(t, "library.c", source),
			"-I", testenv.ToolkitPath(t, "include"), runtime, "-Wl,-rpath,"+filepath.Dir(runtime)))
	}
	lib := cudatest.Must(open(args))(t)
	if got, err := exchange(t.Context(), cudatest.GPU(t), lib); err != nil || !bytes.Equal(got, []byte{1, 7, 7, 7}) {
		t.Errorf("got %v and %v", got, err)
	}
}
