// Package filter is the pipeline's kernel, which sharpens a picture of 8-bit RGBA.
package filter

import (
	"fmt"
	"image"

	"github.com/gustgpu/gust/kernel"
)

//go:generate go tool gust build

// Radius is how far the filter reaches, and so the halo that a tile needs.
const Radius = 2

var weights = [2*Radius + 1]int32{1, 4, 6, 4, 1}

// Pixel is red, green, blue and alpha.
type Pixel = [4]uint8

// Sharpen filters whole rows of pixels. In has the same rows as out, after halo more
// and before some others.
//
//gust:kernel
func Sharpen(out, in []uint8, width, halo int) {
	if i := kernel.Global().X; 4*i < len(out) {
		*(*Pixel)(out[4*i:]) = SharpenAt(in, width, len(in)/(4*width), i%width, i/width+halo)
	}
}

// SharpenAt adds to a pixel twice its difference from a 5×5 Gaussian blur, with the
// picture's edges repeated outwards. It runs on the device and on the host, and uses only
// integers, so the two must agree exactly.
func SharpenAt(picture []uint8, width, height, x, y int) Pixel {
	at := func(x, y int) Pixel { return Pixel(picture[4*(clamp(y, height-1)*width+clamp(x, width-1)):]) }
	var blurred [3]int32
	for dy, wy := range weights {
		for dx, wx := range weights {
			p := at(x+dx-Radius, y+dy-Radius)
			for c := range blurred {
				blurred[c] += wx * wy * int32(p[c])
			}
		}
	}
	p := at(x, y)
	for c, sum := range blurred {
		// The colours are premultiplied, so alpha is their maximum.
		p[c] = uint8(clamp((3*256*int32(p[c])-2*sum+128)>>8, int32(p[3])))
	}
	return p
}

func clamp[T int | int32](v, limit T) T { return min(max(v, 0), limit) }

// Verify compares the device's result with the host's.
func Verify(src, result *image.RGBA) error {
	width, height := src.Rect.Dx(), src.Rect.Dy()
	for y := range height {
		for x := range width {
			if got, want := Pixel(result.Pix[4*(y*width+x):]), SharpenAt(src.Pix, width, height, x, y); got != want {
				return fmt.Errorf("pixel (%d, %d) is %v on the device, and %v in Go", x, y, got, want)
			}
		}
	}
	return nil
}
