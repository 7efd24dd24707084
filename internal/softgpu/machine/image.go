package machine

import (
	"math"

	"github.com/gustgpu/gust/internal/format/ptx"
)

// An Image is what the handle of a texture or a surface stands for: texels in
// global memory, row after row.
type Image struct {
	Address uint64
	// Size is the width, height and depth in texels. Pitch is the bytes from one
	// row to the next.
	Size  [3]int
	Pitch uint64
	// A texel is Channels values of Type: an integer of up to 32 bits, F16 or F32.
	Type     ptx.Type
	Channels int
	// Surface is set for suld and sust, and clear for tex.
	Surface bool
	// Buffer is set for linear memory, which is only fetched by index.
	Buffer bool
	Sampler
}

// A Sampler says how tex turns coordinates into a value.
type Sampler struct {
	Edges  [3]AddressMode
	Border [4]float32
	// Linear blends the nearest texels.
	Linear bool
	// Normalized makes coordinates run from 0 to 1.
	Normalized bool
	// Promote reads integers of 8 and 16 bits as fractions of their largest value.
	Promote bool
}

// An AddressMode says what lies beyond the edges of a texture.
type AddressMode uint8

// Wrap and Mirror need normalized coordinates, and otherwise act as Clamp.
const (
	Clamp AddressMode = iota
	Border
	Wrap
	Mirror
)

// YieldsFloats reports whether tex gives floats, which filtering needs.
func (m *Image) YieldsFloats() bool {
	return m.Type.Class() == ptx.Float || m.Promote && m.Type.Size() < 4
}

func (m *Image) texelSize() int { return m.Channels * m.Type.Size() }

// addressOf returns where byte x of a row is.
func (m *Image) addressOf(x, y, z int) uint64 {
	return m.Address + uint64(z*m.Size[1]+y)*m.Pitch + uint64(x)
}

// A position is a texel's index on each axis.
type position [3]int

func (m *Image) holds(p position) bool {
	return uint(p[0]) < uint(m.Size[0]) && uint(p[1]) < uint(m.Size[1]) && uint(p[2]) < uint(m.Size[2])
}

// confine applies an axis's address mode to an index. With Border, an index outside the
// image stays outside.
func (m *Image) confine(axis, i int) int {
	n, mode := m.Size[axis], m.Edges[axis]
	switch {
	case mode == Border:
		return i
	case mode == Wrap && m.Normalized:
		return (i%n + n) % n
	case mode == Mirror && m.Normalized:
		i = (i%(2*n) + 2*n) % (2 * n)
		return min(i, 2*n-1-i)
	}
	return min(max(i, 0), n-1)
}

// weightSteps is the resolution of a filter's weights.
const weightSteps = 256

// split returns the first texel that a coordinate needs, and the weight of the
// one after it.
func (m *Image) split(axis int, coordinate float32) (first int, weight float64) {
	const far = 1 << 40 // beyond any edge, and safe to convert
	x := float64(coordinate)
	if m.Normalized {
		x *= float64(m.Size[axis])
	}
	x = min(max(x, -far), far)
	if math.IsNaN(x) {
		x = 0
	}
	if !m.Linear {
		return int(math.Floor(x)), 0
	}
	x = math.Floor((x-0.5)*weightSteps+0.5) / weightSteps
	return int(math.Floor(x)), x - math.Floor(x)
}

// A color is the four results of tex: the bits of floats, or integers.
type color [4]uint32

// decode converts a texel's bytes.
func (m *Image) decode(texel []byte) (c color) {
	size := m.Type.Size()
	for i := range m.Channels {
		raw := littleEndian(texel[i*size:][:size])
		switch {
		case m.Type == ptx.F32:
			c[i] = uint32(raw)
		case m.Type == ptx.F16:
			c[i] = math.Float32bits(float32(binary16.decode(raw)))
		case m.YieldsFloats():
			largest := lowBits(uint64(8*size) - bit(m.Type.Class() == ptx.Signed))
			c[i] = math.Float32bits(max(float32(int64(integerOf(m.Type).extend(raw)))/float32(largest), -1))
		default:
			c[i] = uint32(integerOf(m.Type).extend(raw))
		}
	}
	return c
}

//go:norace
func littleEndian(b []byte) (v uint64) {
	for i := range b {
		v |= uint64(b[i]) << (8 * i)
	}
	return v
}

func (m *Image) border() (c color) {
	for i := range m.Channels {
		c[i] = math.Float32bits(m.Border[i])
	}
	return c
}

// sample reads the texture at the coordinates, one for each axis that counts.
// fetch reads a texel that the image holds.
func (m *Image) sample(coordinates []float32, fetch func(position) color) color {
	if len(coordinates) == 1 { // hardware reads a row as a plane at y = 0, where a border shows
		coordinates = []float32{coordinates[0], 0}
	}
	var first position
	var weights [3]float64
	for axis, x := range coordinates {
		first[axis], weights[axis] = m.split(axis, x)
	}
	corner := func(further mask) color {
		var p position
		for axis := range coordinates {
			p[axis] = m.confine(axis, first[axis]+int(bit(further.has(axis))))
		}
		if !m.holds(p) {
			return m.border()
		}
		return fetch(p)
	}
	if weights == [3]float64{} {
		return corner(0)
	}
	var sums [4]float64
	for further := range mask(1) << len(coordinates) {
		share := 1.0
		for axis, w := range weights {
			if !further.has(axis) {
				w = 1 - w
			}
			share *= w
		}
		if share > 0 {
			for i, v := range corner(further) {
				sums[i] += share * float64(math.Float32frombits(v))
			}
		}
	}
	var c color
	for i, sum := range sums {
		c[i] = math.Float32bits(float32(sum))
	}
	return c
}
