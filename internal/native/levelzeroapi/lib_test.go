package levelzeroapi

import (
	"testing"

	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/testing/bindingtest"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

func TestFacts(t *testing.T) {
	bindingtest.Check(t, facts, "level_zero/ze_api.h", "-isystem", testenv.RuntimesPath(t, "include"))
}

func TestTheRealLibraryHasEverySymbol(t *testing.T) {
	library, err := ffi.Open(testenv.RuntimesPath(t, "lib/libze_loader.so.1"), "")
	if err != nil {
		t.Fatal(err)
	}
	if missing := New(library).Missing(); missing != nil {
		t.Errorf("%s lacks %v", library.Path(), missing)
	}
}
