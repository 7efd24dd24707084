package compiler

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/internal/compiler/randomgo"
)

func TestRandomKernels(t *testing.T) {
	skipUnderRace(t)
	needGo(t)
	t.Parallel()
	const batch = 125
	for first, end := *firstSeed, *firstSeed+uint64(*kernelCount); first < end; first += batch {
		t.Run(fmt.Sprint("from", first), func(t *testing.T) {
			source := "package main" + randomgo.Prelude
			for seed := first; seed < min(first+batch, end); seed++ {
				source += randomgo.Function(fmt.Sprint("random", seed), seed)
			}
			prepare(t, source).runOrRecord(t, fmt.Sprint("random", first))
		})
	}
}

func TestReplay(t *testing.T) {
	if *replay == "" {
		t.Skip("needs -replay")
	}
	paths, err := filepath.Glob(*replay)
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s: %v", *replay, err)
	}
	cu := gusttest.Context(t)
	for _, path := range paths {
		file, err := os.ReadFile(path)
		check(t, err)
		var c comparison
		check(t, gob.NewDecoder(bytes.NewReader(file)).Decode(&c))
		kernels, panics := c.run(t, cu)
		t.Logf("%s: %d kernels on %v; %d of their %d threads panic", filepath.Base(path), kernels, cu.Device(), panics, kernels*threads)
	}
}
