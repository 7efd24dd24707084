package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"image/color/palette"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/gustgpu/gust/examples/pipeline/filter"
	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/internal/testing/standin"
	"github.com/gustgpu/gust/trace"
)

// noise makes every pixel matter, so that a wrong halo cannot go unnoticed.
func noise[I draw.Image](picture I) I {
	random := rand.New(rand.NewPCG(1, 2))
	for y := range picture.Bounds().Dy() {
		for x := range picture.Bounds().Dx() {
			v := random.Uint64()
			picture.Set(x, y, color.NRGBA64{uint16(v), uint16(v >> 16), uint16(v >> 32), uint16(v >> 48)})
		}
	}
	return picture
}

// The program compares every pixel with plain Go's.
func TestOnEachAdapter(t *testing.T) {
	standin.OnEachAdapter(t, func(t *testing.T, device string) {
		t.Chdir(t.TempDir())
		if err := run(t.Context(), io.Discard, device, "", "out.png", "timeline.html"); err != nil {
			t.Error(err)
		}
	})
}

func TestSizes(t *testing.T) {
	for _, size := range []image.Point{{1, 1}, {300, 1}, {1, 700}, {5, 32}, {5, 33}, {67, 131}, {9, 1025}} {
		t.Run(fmt.Sprint(size.X, "x", size.Y), func(t *testing.T) {
			src := noise(image.NewRGBA(image.Rectangle{Max: size}))
			dev := gusttest.Device(t)
			recorded := trace.New(nil)
			defer recorded.Close()
			result, timing, err := sharpen(t.Context(), dev, recorded, src)
			if err != nil {
				t.Fatal(err)
			}
			if err := filter.Verify(src, result); err != nil {
				t.Error(err)
			}
			if totals := recorded.Summary(); len(totals) != 3 || totals[0].Count != timing.tiles || timing.elapsed <= 0 {
				t.Errorf("timing %+v, and totals %+v", timing, totals)
			}
		})
	}
}

func TestFilterSteepensAnEdge(t *testing.T) {
	edge := image.NewRGBA(image.Rect(0, 0, 6, 1))
	for x, v := range []uint8{100, 100, 100, 132, 132, 132} {
		edge.Set(x, 0, color.Gray{v})
	}
	for x, want := range []uint8{100, 96, 80, 152, 136, 132} {
		if got := filter.SharpenAt(edge.Pix, 6, 1, x, 0); got != (filter.Pixel{want, want, want, 255}) {
			t.Errorf("pixel %d is %v, want grey %d", x, got, want)
		}
	}
	if filter.Verify(edge, edge) == nil {
		t.Error("an unfiltered picture passed the check")
	}
}

func encoded(t *testing.T, picture image.Image) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := png.Encode(&file, picture); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// runOn runs the program on a file in a new folder.
func runOn(t *testing.T, file []byte, output string) error {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("picture", file, 0o666); err != nil {
		t.Fatal(err)
	}
	return run(t.Context(), io.Discard, "any", "picture", output, "timeline.html")
}

func TestColourModels(t *testing.T) {
	bounds := image.Rect(0, 0, 13, 7)
	var photograph bytes.Buffer
	if err := jpeg.Encode(&photograph, julia(13, 7), nil); err != nil {
		t.Fatal(err)
	}
	for name, file := range map[string][]byte{
		"alpha":    encoded(t, noise(image.NewNRGBA(bounds))),
		"16-bit":   encoded(t, noise(image.NewNRGBA64(bounds))),
		"grey":     encoded(t, noise(image.NewGray(bounds))),
		"paletted": encoded(t, noise(image.NewPaletted(bounds, palette.Plan9))),
		"JPEG":     photograph.Bytes(),
	} {
		t.Run(name, func(t *testing.T) {
			if err := runOn(t, file, "out.png"); err != nil {
				t.Fatal(err)
			}
			if result, err := readPicture("out.png"); err != nil || result.Rect != bounds {
				t.Errorf("the result is not a picture of %v: %v", bounds, err)
			}
			if page, err := os.ReadFile("timeline.html"); !bytes.Contains(page, []byte("sharpen")) {
				t.Errorf("the timeline lacks the kernel: %v", err)
			}
		})
	}
}

func TestBadPictures(t *testing.T) {
	good := encoded(t, julia(8, 8))
	huge := bytes.Clone(good)
	binary.BigEndian.PutUint64(huge[16:], 50_000<<32|50_000) // width and height
	binary.BigEndian.PutUint32(huge[29:], crc32.ChecksumIEEE(huge[12:29]))
	var drawing bytes.Buffer
	if err := gif.Encode(&drawing, julia(8, 8), nil); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		file         []byte
		output, want string
	}{
		{[]byte("GIF89a"), "out.png", "PNG or JPEG"},
		{drawing.Bytes(), "out.png", "its format is gif"},
		{good[:len(good)/2], "out.png", "read picture"},
		{huge, "out.png", "50000×50000"},
		{good, "./picture", "would overwrite"},
		{good, "./timeline.html", "would overwrite"},
	} {
		if err := runOn(t, c.file, c.output); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
		files, _ := os.ReadDir(".")
		if after, _ := os.ReadFile("picture"); len(files) != 1 || !bytes.Equal(after, c.file) {
			t.Errorf("%s: the folder changed", c.want)
		}
	}
}
