package gusttest_test

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/nvrtc"
	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/internal/testing/testenv"
	"github.com/gustgpu/gust/launch"
)

// TestGuide follows docs/testing.md, with the kernel that is printed there.
func TestGuide(t *testing.T) {
	if _, err := nvrtc.Library(); err != nil {
		testenv.Missing(t, testenv.NVRTC, err)
	}
	t.Setenv("GUST_DEVICE", "soft")
	t.Setenv("GUST_CHECK", "")
	if _, err := os.Stat("../go.mod"); err != nil {
		t.Skip("needs gust's source")
	}
	page := string(cudatest.Must(os.ReadFile("../docs/testing.md"))(t))
	sources := regexp.MustCompile("(?s)```cuda\r?\n(.*?)```").FindAllStringSubmatch(page, -1)
	if len(sources) != 2 {
		t.Fatalf("the page has %d kernels, and not a racy one and its repair", len(sources))
	}
	flip := func(source string) func(testing.TB) {
		return func(tb testing.TB) {
			r := cudatest.In(tb, gusttest.Context(tb))
			program := cudatest.Must(nvrtc.Compile(t.Context(), r.Cu.Device(), source, &nvrtc.Options{Filename: "flip.cu", LineInfo: true, NoCache: true}))(tb)
			kernel := cudatest.Must(cudatest.Keep(program.Load(r.Cu))(tb).Kernel("flip"))(tb)
			x, got := cudatest.Keep(cuda.Alloc[float32](r.Cu, 4))(tb), make([]float32, 4)
			err := errors.Join(x.Write(r.Ctx, r.S, []float32{1, 2, 3, 4}), r.S.Launch(launch.Grid(1).Block(4), kernel.With(x)), x.Read(r.Ctx, r.S, got))
			if err != nil || !slices.Equal(got, []float32{4, 3, 2, 1}) {
				tb.Fatalf("got %v, %v", got, err)
			}
		}
	}
	failures := strings.Join(failuresOf(flip(sources[0][1])), "\n")
	for _, word := range []string{"race in kernel flip", "flip.cu:3", "flip.cu:4", "put a barrier"} {
		if !strings.Contains(failures, word) {
			t.Errorf("the racy kernel's failures lack %q: %s", word, failures)
		}
	}
	flip(sources[1][1])(t)
}
