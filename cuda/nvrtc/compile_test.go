package nvrtc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/launch"
)

func TestCompileAndRun(t *testing.T) {
	needNVRTC(t)
	t.Chdir(t.TempDir())
	writeFiles(t, map[string]string{
		"src/beside.h": byteOrderMark + "#pragma once\r\n#include \"one.h\"\r\nconstexpr int BESIDE = ONE;\r\n",
		"src/one.h":    "#define ONE 1\n",
		"a b/folder.h": "#include \"../src/beside.h\"\n#define FOLDER 20\n",
	})
	source := byteOrderMark + strings.ReplaceAll(`#include "beside.h"
		#include <folder.h>
		#include "memory.h"
		namespace n { template <class T> __global__ void add(T *out, T x) { *out = x + BESIDE + FOLDER + MEMORY + DEFINE; } }`, "\n", "\r\n")
	cu := gusttest.Context(t)
	p, err := Compile(t.Context(), cu.Device(), source, &Options{
		Filename:    "src/add.cu",
		Headers:     map[string]string{"memory.h": byteOrderMark + "#define MEMORY 300"},
		IncludeDirs: []string{"a b"},
		Defines:     []string{"DEFINE=(3000 + 1000)"},
		Names:       []string{"n::add<int>", "n::add<float>", "n::add<int>"},
		LineInfo:    true,
	})
	if err != nil {
		t.Fatal(err)
	}
	if gpu := cu.Device().Lib().Path() != ""; gpu != (p.Cubin != nil) || !bytes.Contains(p.PTX, []byte(".loc")) {
		t.Errorf("target %s has a cubin of %d bytes, and this PTX:\n%s", p.Target, len(p.Cubin), p.PTX)
	}
	module, err := p.Load(cu)
	if err != nil {
		t.Fatal(err)
	}
	defer module.Close()
	add, err1 := module.Kernel("n::add<int>")
	s, err2 := cu.NewStream(nil)
	out, err3 := cuda.Alloc[int32](cu, 1)
	if err := errors.Join(err1, err2, err3); err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	defer out.Close()
	got := make([]int32, 1)
	err = errors.Join(s.Launch(launch.Grid(1).Block(1), add.With(out, 50000)), out.Read(t.Context(), s, got))
	if err != nil || got[0] != 54321 {
		t.Errorf("got %d: %v", got[0], err)
	}
	if err := s.Launch(launch.Grid(1).Block(1), add.With(out, float32(1))); !errors.Is(err, cuda.ErrInvalid) {
		t.Errorf("a float for an int: %v", err)
	}
}

func TestToolkitHeadersAreFoundAndCached(t *testing.T) {
	needHeaders(t)
	const source = `#include <cooperative_groups.h>
		#include <cuda_fp16.h>
		#include <cuda/std/type_traits>
		__global__ void k(__half *h) { cooperative_groups::this_thread_block().sync(); *h = __float2half(1); }`
	opts := &Options{CacheDir: t.TempDir()}
	if first, second := mustCompile(t, source, opts), mustCompile(t, source, opts); first.Cached || !second.Cached {
		t.Errorf("cached: %v, then %v", first.Cached, second.Cached)
	}
}

func TestWarningsAreInTheLog(t *testing.T) {
	needNVRTC(t)
	if p := mustCompile(t, "__global__ void k() { int unused; }", nil); !strings.Contains(p.Log, `"unused"`) {
		t.Errorf("log %q", p.Log)
	}
}

func TestCompileErrors(t *testing.T) {
	needNVRTC(t)
	for want, source := range map[string]string{
		`source.cu(3): error: identifier "first"`: "__global__ void k() {\r\nint unused; // error: not this\r\nfirst; second; }\n#warning late",
		`source.cu(2): catastrophic error`:        "#warning an error: this is not\n#include <absent.h>",
		`ptxas`:                                   `__global__ void k() { asm("nonsense;"); }`,
	} {
		_, err := CompileFor(t.Context(), "sm_80", source, nil)
		failure, ok := errors.AsType[*cuda.CompileError](err)
		if !ok || !strings.HasPrefix(failure.Summary, want) || strings.Contains(failure.Summary, "\n") || !strings.Contains(failure.Log, failure.Summary) {
			t.Errorf("got %v, want a summary that starts with %q", err, want)
		}
	}
}

func TestMarkedHeaderOfAnAmbiguousName(t *testing.T) {
	needNVRTC(t)
	t.Chdir(t.TempDir())
	writeFiles(t, map[string]string{"a/h.h": byteOrderMark + "int a;", "b/h.h": "int b;"})
	_, err := CompileFor(t.Context(), "sm_80", "#include <h.h>", &Options{IncludeDirs: []string{"a", "b"}})
	if !strings.Contains(fmt.Sprint(err), "byte-order mark") {
		t.Errorf("got %v", err)
	}
}

func TestBadOptions(t *testing.T) {
	needNVRTC(t)
	for want, opts := range map[string]Options{
		"--nonsense": {Flags: []string{"--nonsense"}},
		"CompileFor": {Flags: []string{"-arch=sm_90"}},
		"no PTX":     {Flags: []string{"-dlto"}},
		"NUL":        {Defines: []string{"A\x00B"}},
		"empty":      {IncludeDirs: []string{""}},
		"h.h(1)":     {Headers: map[string]string{"h.h": "\x00"}},
	} {
		_, err := CompileFor(t.Context(), "compute_80", "__global__ void k() {}", &opts)
		if !errors.Is(err, cuda.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an invalid argument with %q", err, want)
		}
	}
	if _, err := Compile(t.Context(), nil, "", nil); !errors.Is(err, cuda.ErrInvalid) {
		t.Errorf("without a device: %v", err)
	}
}

func TestCancel(t *testing.T) {
	needNVRTC(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := CompileFor(ctx, "compute_80", "", nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestNoLibrary(t *testing.T) {
	defer func(saved []func() (*library, error)) { libraries = saved }(libraries)
	libraries = []func() (*library, error){func() (*library, error) { return load(99) }}
	name, _ := fileNames(99, 0)
	_, err := CompileFor(t.Context(), "sm_80", "", nil)
	if text := fmt.Sprint(err); !errors.Is(err, ErrNoLibrary) || !strings.Contains(text, name) || !strings.Contains(text, "CUDA_PATH") {
		t.Errorf("got %v", err)
	}
}

func TestIncludeDirsNear(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFiles(t, map[string]string{"13/include/cuda_fp16.h": "", "13/include/cccl/x": "", "12/include/cuda_fp16.h": ""})
	if err := os.MkdirAll("bare/include", 0o777); err != nil {
		t.Fatal(err)
	}
	for folder, want := range map[string][]string{
		"13/bin/x64": {filepath.FromSlash("13/include"), filepath.FromSlash("13/include/cccl")},
		"12/lib64":   {filepath.FromSlash("12/include")},
		"bare/lib":   nil,
	} {
		if got := includeDirsNear(folder); !slices.Equal(got, want) {
			t.Errorf("near %s: got %q, want %q", folder, got, want)
		}
	}
}
