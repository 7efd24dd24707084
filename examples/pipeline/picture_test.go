package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"slices"
	"testing"
)

// withOrientation puts an EXIF segment with that one tag at the start of a JPEG.
func withOrientation(file []byte, order binary.AppendByteOrder, orientation uint16) []byte {
	const orientationTag, short = 0x112, 3
	exif := []byte("Exif\x00\x00MM")
	if order == binary.LittleEndian {
		exif = []byte("Exif\x00\x00II")
	}
	exif = order.AppendUint32(order.AppendUint16(exif, 42), 8) // where the directory starts
	exif = order.AppendUint16(exif, 1)                         // its entries
	exif = order.AppendUint32(order.AppendUint16(order.AppendUint16(exif, orientationTag), short), 1)
	exif = append(order.AppendUint16(exif, orientation), make([]byte, 2+4)...) // padding, and no further directory
	return slices.Concat(file[:2], binary.BigEndian.AppendUint16([]byte{0xff, 0xe1}, uint16(2+len(exif))), exif, file[2:])
}

func TestPhotographsComeOutUpright(t *testing.T) {
	// The stored picture is flat tiles, lettered abc over def, each lighter than the last.
	const tile, step = 16, 40
	stored := image.NewGray(image.Rect(0, 0, 3*tile, 2*tile))
	for y := range 2 * tile {
		for x := range 3 * tile {
			stored.SetGray(x, y, color.Gray{uint8(step/2 + step*(y/tile*3+x/tile))})
		}
	}
	var file bytes.Buffer
	if err := jpeg.Encode(&file, stored, nil); err != nil {
		t.Fatal(err)
	}
	for orientation, want := range map[uint16]string{
		1: "abc def", 2: "cba fed", 3: "fed cba", 4: "def abc",
		5: "ad be cf", 6: "da eb fc", 7: "fc eb da", 8: "cf be ad",
		9: "abc def", // not an orientation
	} {
		for _, order := range []binary.AppendByteOrder{binary.BigEndian, binary.LittleEndian} {
			t.Run(fmt.Sprint(orientation, "/", order), func(t *testing.T) {
				if err := runOn(t, withOrientation(file.Bytes(), order, orientation), "out.png"); err != nil {
					t.Fatal(err)
				}
				result, err := readPicture("out.png")
				if err != nil {
					t.Fatal(err)
				}
				var got []byte
				for y := tile / 2; y < result.Rect.Dy(); y += tile {
					for x := tile / 2; x < result.Rect.Dx(); x += tile {
						got = append(got, 'a'+result.RGBAAt(x, y).R/step)
					}
					got = append(got, ' ')
				}
				if string(got) != want+" " {
					t.Errorf("the rows are %q, want %q", got, want)
				}
			})
		}
	}
}
