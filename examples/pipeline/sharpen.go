package main

import (
	_ "embed"
	"fmt"
	"image"
	"image/color"
)

//go:embed sharpen.ptx
var sharpenPTX []byte

// radius is how far the filter reaches, and so the halo that a tile needs.
const radius = 2

var weights = [2*radius + 1]int{1, 4, 6, 4, 1}

// sharpenAt is the kernel in plain Go. It adds to a pixel twice its difference
// from a 5×5 Gaussian blur, with the picture's edges repeated outwards. It uses
// only integers, so every device must give exactly this.
func sharpenAt(src *image.RGBA, x, y int) color.RGBA {
	var r, g, b int
	for dy, wy := range weights {
		for dx, wx := range weights {
			p := src.RGBAAt(clamp(x+dx-radius, src.Rect.Dx()-1), clamp(y+dy-radius, src.Rect.Dy()-1))
			r, g, b = r+wx*wy*int(p.R), g+wx*wy*int(p.G), b+wx*wy*int(p.B)
		}
	}
	p := src.RGBAAt(x, y)
	channel := func(centre uint8, blurred int) uint8 {
		// The colours are premultiplied, so alpha is their maximum.
		return uint8(clamp((3*256*int(centre)-2*blurred+128)>>8, int(p.A)))
	}
	return color.RGBA{channel(p.R, r), channel(p.G, g), channel(p.B, b), p.A}
}

func clamp(v, limit int) int { return min(max(v, 0), limit) }

// verify compares the device's result with plain Go's.
func verify(src, result *image.RGBA) error {
	for y := range src.Rect.Dy() {
		for x := range src.Rect.Dx() {
			if got, want := result.RGBAAt(x, y), sharpenAt(src, x, y); got != want {
				return fmt.Errorf("pixel (%d, %d) is %v on the device, and %v in Go", x, y, got, want)
			}
		}
	}
	return nil
}
