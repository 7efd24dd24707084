package backend

import "iter"

// Run is a part of a box whose bytes are consecutive in linear memory.
type Run struct {
	Row, Layer   int // where it starts in the box
	Rows, Layers int
	Offset       int // of its first byte, from the box's
	Last         bool
}

// Runs cuts a box at p, which is no image, into as few runs as its pitches allow.
// It is for native copies that take no pitch.
func (p *Place) Runs(extent [3]int) iter.Seq[Run] {
	width, height, depth := extent[0], extent[1], extent[2]
	rows, layers := 1, 1
	if p.Pitch == width || height == 1 {
		rows = height
		if p.LayerPitch == width*height {
			layers = depth
		}
	}
	return func(yield func(Run) bool) {
		for z := 0; z < depth; z += layers {
			for y := 0; y < height; y += rows {
				if !yield(Run{y, z, rows, layers, z*p.LayerPitch + y*p.Pitch, y+rows == height && z+layers == depth}) {
					return
				}
			}
		}
	}
}

// Pointer returns where p, which is no image, starts, for a runtime that names the
// host's memory and the device's alike. Host memory is pinned, so its address stays valid.
func (p *Place) Pointer() uint64 {
	if p.Host != nil {
		return uint64(uintptr(p.Host))
	}
	return p.Address
}
