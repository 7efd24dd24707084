package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/backend/hip"
	"github.com/gustgpu/gust/internal/backend/levelzero"
	"github.com/gustgpu/gust/internal/backend/opencl"
)

// examineRuntimes is gust doctor's report on the other vendors.
func examineRuntimes(w io.Writer) {
	examine := func(title string, library func() (path, version string, err error), runtime *backend.Runtime) (found bool) {
		fmt.Fprintf(w, "\n%s\n", title)
		path, version, err := library()
		found = err == nil
		if found {
			fmt.Fprintf(w, "  library\t%s\n", path)
			if runtime != nil {
				_, err = runtime.Devices()
			}
		}
		if version != "" {
			fmt.Fprintf(w, "  version\t%s\n", version)
		}
		if err != nil {
			fmt.Fprintf(w, "  problem\t%v\n", err)
		}
		return found
	}
	if examine("HIP, for AMD's GPUs", hip.Library, &hip.Runtime) {
		examine("hiprtc, which only HIP C++ needs", hip.Compiler, nil)
	}
	examine("Level Zero, for Intel's GPUs", levelzero.Library, &levelzero.Runtime)
	examine("OpenCL", opencl.Library, &opencl.Runtime)
}

// samples holds source code for the runtimes that compile.
var samples = map[string]struct{ language, source string }{
	"hip":    {"HIP C++", "__global__ void nothing() {}"},
	"opencl": {"OpenCL C", "kernel void clear(global int *x) { *x = 0; }"},
}

// tryPortable runs a little work on a device that is not CUDA's, and describes the outcome.
func tryPortable(ctx context.Context, id string) string {
	problem := func(err error) string { return fmt.Sprint("problem: ", err) }
	dev, err := gust.Open(id)
	if err != nil {
		return problem(err)
	}
	defer dev.Close()
	q, err := dev.NewQueue(nil)
	if err != nil {
		return problem(err)
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if err := q.Marker().Wait(ctx); err != nil {
		return problem(err)
	}
	sample, compiles := samples[dev.Info().Runtime]
	if !compiles {
		return "runs commands"
	}
	if _, err := dev.LoadModule([]byte(sample.source), nil); err != nil {
		return problem(err)
	}
	return "runs commands, and compiles " + sample.language
}
