package main

import (
	"fmt"
	"image"

	"github.com/gustgpu/gust/kernel"
)

//go:generate go tool gust build

// radius is how far the filter reaches, and so the halo that a tile needs.
const radius = 2

var weights = [2*radius + 1]int32{1, 4, 6, 4, 1}

// pixel is red, green, blue and alpha.
type pixel = [4]uint8

// sharpenTile filters whole rows of pixels. In has the same rows as out, after halo more
// and before some others.
//
//gust:kernel
func sharpenTile(out, in []uint8, width, halo int) {
	if i := kernel.Global().X; 4*i < len(out) {
		*(*pixel)(out[4*i:]) = sharpenAt(in, width, len(in)/(4*width), i%width, i/width+halo)
	}
}

// sharpenAt adds to a pixel twice its difference from a 5×5 Gaussian blur, with the
// picture's edges repeated outwards. It runs on the device and on the host, and uses only
// integers, so the two must agree exactly.
func sharpenAt(picture []uint8, width, height, x, y int) pixel {
	at := func(x, y int) pixel { return pixel(picture[4*(clamp(y, height-1)*width+clamp(x, width-1)):]) }
	var blurred [3]int32
	for dy, wy := range weights {
		for dx, wx := range weights {
			p := at(x+dx-radius, y+dy-radius)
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

// verify compares the device's result with the host's.
func verify(src, result *image.RGBA) error {
	width, height := src.Rect.Dx(), src.Rect.Dy()
	for y := range height {
		for x := range width {
			if got, want := pixel(result.Pix[4*(y*width+x):]), sharpenAt(src.Pix, width, height, x, y); got != want {
				return fmt.Errorf("pixel (%d, %d) is %v on the device, and %v in Go", x, y, got, want)
			}
		}
	}
	return nil
}
