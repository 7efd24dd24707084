package ffi_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/gustgpu/gust/internal/native/ffi"
)

func TestCopyUncachedAtEveryAlignment(t *testing.T) {
	from := make([]byte, 40<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(from)
	got, want := make([]byte, len(from)), make([]byte, len(from))
	for start := range 130 {
		for _, size := range []int{0, 1, 32<<10 - 1, 32 << 10, 32<<10 + 1, 32<<10 + 63, 36<<10 + 7*start} {
			clear(got)
			clear(want)
			ffi.CopyUncached(got[start:][:size], from[start%17:])
			if copy(want[start:][:size], from[start%17:]); !bytes.Equal(got, want) {
				t.Fatalf("%d bytes at %d differ from a plain copy", size, start)
			}
		}
	}
}
