package kernel_test

import (
	"math"
	"testing"

	"github.com/gustgpu/gust/kernel"
)

func TestBFloat16Rounding(t *testing.T) {
	for bits, want := range map[uint32]uint16{
		0x3f800000: 0x3f80, 0x3f808000: 0x3f80, 0x3f808001: 0x3f81, 0x3f818000: 0x3f82, 0xbf817fff: 0xbf81,
		0x7f7fffff: 0x7f80, 0xff800000: 0xff80, 0x7f800001: 0x7fc0, 0xffffffff: 0xffff, 0x80000001: 0x8000,
	} {
		got := kernel.BFloat16Of(math.Float32frombits(bits))
		if got != kernel.BFloat16FromBits(want) || math.Float32bits(got.Float32()) != uint32(want)<<16 {
			t.Errorf("%#x gives %#x, want %#x", bits, got.Bits(), want)
		}
	}
}
