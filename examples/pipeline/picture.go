package main

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"math"
	"os"

	"github.com/disintegration/imaging"
)

// maxPixels keeps a small file that claims a huge picture from using up memory.
const maxPixels = 128_000_000

// readPicture reads a PNG or JPEG of any colour model as 8-bit RGBA. A JPEG comes out
// upright, as its EXIF orientation says.
func readPicture(path string) (*image.RGBA, error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	size, format, err := image.DecodeConfig(bytes.NewReader(file))
	if err == nil && format != "png" && format != "jpeg" { // package imaging registers others
		err = fmt.Errorf("its format is %s", format)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s as PNG or JPEG: %w", path, err)
	}
	if pixels := int64(size.Width) * int64(size.Height); pixels < 1 || pixels > maxPixels {
		return nil, fmt.Errorf("%s is %d×%d, and a picture must have between 1 and %d pixels", path, size.Width, size.Height, maxPixels)
	}
	decoded, err := imaging.Decode(bytes.NewReader(file), imaging.AutoOrientation(true))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	picture := image.NewRGBA(image.Rectangle{Max: decoded.Bounds().Size()})
	draw.Draw(picture, picture.Rect, decoded, decoded.Bounds().Min, draw.Src)
	return picture, nil
}

func writePicture(path string, picture image.Image) error {
	var file bytes.Buffer
	if err := png.Encode(&file, picture); err != nil {
		return err
	}
	return os.WriteFile(path, file.Bytes(), 0o666)
}

// julia draws a Julia set, which has detail at every scale to sharpen.
func julia(width, height int) *image.RGBA {
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	for y := range height {
		for x := range width {
			z := complex(float64(x-width/2), float64(y-height/2)) * complex(3.2/float64(width), 0)
			steps := 0
			for ; steps < 300 && real(z)*real(z)+imag(z)*imag(z) < 16; steps++ {
				z = z*z + (-0.8 + 0.156i)
			}
			shade := func(phase float64) uint8 { return uint8(120 - 100*math.Cos(math.Sqrt(float64(steps))/3+phase)) }
			picture.SetRGBA(x, y, color.RGBA{shade(-0.5), shade(0), shade(0.6), 255})
		}
	}
	return picture
}
