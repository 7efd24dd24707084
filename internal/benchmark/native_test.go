//go:build linux

package main

import (
	"errors"
	"image"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/examples/pipeline/filter"
	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/internal/testing/testenv"
	"github.com/gustgpu/gust/launch"
)

func TestTheLoopsCompile(t *testing.T) {
	folder := unpack()
	defer func() { check(os.RemoveAll(folder)) }()
	args := []string{"-Wextra", "-Werror", filepath.Join(folder, "blas.c")}
	for _, file := range loopSources {
		args = append(args, filepath.Join(folder, file))
	}
	testenv.SharedLibrary(t, "loops.so", args...)
}

func TestTheOthersRunTheSameFilter(t *testing.T) {
	const side = 16
	source, result := image.NewRGBA(image.Rect(0, 0, side, side)), image.NewRGBA(image.Rect(0, 0, side, side))
	size := must(rand.NewChaCha8([32]byte{}).Read(source.Pix))
	cu := gusttest.Context(t)
	module, s := must(cu.LoadModule(sharpenPTX(), nil)), must(cu.NewStream(nil))
	in, out := must(cuda.Alloc[byte](cu, size)), must(cuda.Alloc[byte](cu, size))
	err := errors.Join(
		in.Write(t.Context(), s, source.Pix),
		s.Launch(launch.Over(side*side), must(module.Kernel("sharpen")).With(0, out, size, in, size, side, 0)),
		out.Read(t.Context(), s, result.Pix),
		filter.Verify(source, result),
		in.Close(), out.Close(), s.Close(), module.Close())
	if err != nil {
		t.Error(err)
	}
}
