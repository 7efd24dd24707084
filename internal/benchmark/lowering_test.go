//go:build linux

package main

import (
	"testing"

	"github.com/gustgpu/gust/internal/compiler/target/nvptx"
)

func BenchmarkLowering(b *testing.B) {
	for _, k := range goKernels() {
		b.Run(k.Name, func(b *testing.B) {
			for b.Loop() {
				must(nvptx.For(9, 0).Lower(k, must(k.Snapshot())))
			}
		})
	}
}
