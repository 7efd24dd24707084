package cpu

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/gustgpu/gust/internal/backend"
)

// The boxes are large enough for pieces to start in the middle of rows.
func TestTransfersInPieces(t *testing.T) {
	withCores(t, 3)
	source := rand.NewChaCha8([32]byte{})
	rng := rand.New(source)
	for round := range 24 {
		pattern := make([]byte, 1<<rng.IntN(7))
		width, height, depth := len(pattern)*(1+rng.IntN(40_000/len(pattern))), 1+rng.IntN(12), 1+rng.IntN(3)
		box := func() (backend.Place, []byte) {
			p := backend.Place{Pitch: width + rng.IntN(100)}
			p.LayerPitch = p.Pitch * (height + rng.IntN(2))
			data := make([]byte, p.LayerPitch*depth)
			_, _ = source.Read(data)
			p.Host = unsafe.Pointer(&data[0])
			return p, data
		}
		to, got := box()
		from, data := box()
		op := backend.Op{Kind: backend.CopyBox, Dst: to, Src: from, Size: width, Extent: [3]int{width, height, depth}, Pattern: pattern}
		if round%3 > 0 {
			op.Kind, depth = backend.FillRows, 1
			_, _ = source.Read(pattern[:len(pattern)*(round%3-1)]) // or it stays zero
		}
		want := bytes.Clone(got)
		for row := range height * depth {
			y, z := row%height, row/height
			values := bytes.Repeat(pattern, width/len(pattern))
			if op.Kind == backend.CopyBox {
				values = data[z*from.LayerPitch+y*from.Pitch:][:width]
			}
			copy(want[z*to.LayerPitch+y*to.Pitch:], values)
		}
		if err := new(device).TransferNow(t.Context(), &op); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("%+v is wrong: %v", op, err)
		}
	}
}

func TestACopyEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	to, from := make([]byte, 4*pieceBytes), bytes.Repeat([]byte{1}, 4*pieceBytes)
	op := backend.Op{Kind: backend.Copy, Dst: backend.Place{Host: unsafe.Pointer(&to[0])}, Src: backend.Place{Host: unsafe.Pointer(&from[0])}, Size: len(to)}
	if err := new(device).TransferNow(ctx, &op); !errors.Is(err, context.Canceled) || bytes.Contains(to, []byte{1}) {
		t.Errorf("the copy went on, and gave %v", err)
	}
}
