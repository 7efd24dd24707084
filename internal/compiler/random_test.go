package compiler

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/internal/backend/registry"
	"github.com/gustgpu/gust/internal/compiler/randomgo"
	"github.com/gustgpu/gust/internal/testing/comparison"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

// inBatches runs the sets that have a kernel for each of count seeds.
func inBatches(t *testing.T, count int, set func(t *testing.T, first, end uint64) *comparison.Set) {
	const batch = 125
	for first, end := *firstSeed, *firstSeed+uint64(count); first < end; first += batch {
		t.Run(fmt.Sprint("from", first), func(t *testing.T) { runOrRecord(t, set(t, first, min(first+batch, end))) })
	}
}

func randomFunctions(name string, needs randomgo.Needs) func(t *testing.T, first, end uint64) *comparison.Set {
	return func(t *testing.T, first, end uint64) *comparison.Set {
		source := "package main" + randomgo.Prelude
		for seed := first; seed < end; seed++ {
			source += randomgo.Function(fmt.Sprint("random", seed), seed, needs)
		}
		keepSource(t, fmt.Sprint(name, first), source)
		return prepare(t, fmt.Sprint(name, first), source)
	}
}

func TestRandomKernels(t *testing.T) {
	testenv.SkipUnderRace(t)
	if os.Getenv(registry.Variable) != "" && !gusttest.Device(t).Info().Features.Float64 {
		t.Skip("needs float64")
	}
	t.Parallel()
	inBatches(t, *kernelCount, randomFunctions("random", randomgo.Anything))
}

func TestRandomKernelsWithoutFloat64(t *testing.T) {
	testenv.SkipUnderRace(t)
	t.Parallel()
	inBatches(t, (*kernelCount+3)/4, randomFunctions("modest", randomgo.Little))
}

func TestReplay(t *testing.T) {
	if *replay == "" {
		t.Skip("needs -replay")
	}
	paths, err := filepath.Glob(*replay)
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s: %v", *replay, err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".gob"), func(t *testing.T) {
			set, err := comparison.Load(path)
			check(t, err)
			run(t, set)
		})
	}
}
