package backend

import (
	"bytes"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gustgpu/gust/internal/core/memory"
)

// model is a device whose addresses are indices into its memory. It fails the test for an
// operation that breaks the promises of [Op].
type model struct {
	*testing.T
	random  *rand.Rand
	encoder Encoder
	memory  []byte
	ops     int
}

// picture is an image that lies in the model's memory.
type picture struct{ memory.Rect }

func (*picture) Handle() uintptr { return 0 }

func eachModel(t *testing.T, test func(*model)) {
	for seed := range uint64(3000) {
		m := &model{T: t, random: rand.New(rand.NewPCG(seed, 0)), memory: make([]byte, 1)}
		m.encoder.Info = &Info{MaxPattern: 1 << m.random.IntN(5), Features: Feature(m.random.IntN(2)) * RowFills}
		m.encoder.Emit = m.run
		test(m)
		if t.Failed() {
			t.Fatalf("with seed %d and %+v", seed, *m.encoder.Info)
		}
	}
}

func (m *model) bytes(n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(m.random.Uint32())
	}
	return data
}

// alloc returns random bytes at an address of any alignment.
func (m *model) alloc(size int) memory.Region {
	m.memory = append(m.memory, m.bytes(m.random.IntN(2)*m.random.IntN(16)+(-len(m.memory)&15))...)
	r := memory.Region{Address: uint64(len(m.memory)), Size: size}
	m.memory = append(m.memory, m.bytes(size)...)
	return r
}

func (m *model) size(element int) memory.Box {
	depth := 1 + m.random.IntN(3)
	if m.random.IntN(16) == 0 {
		depth = 100
	}
	return memory.Box{Width: element * (1 + m.random.IntN(9)), Height: 1 + m.random.IntN(5), Depth: depth}
}

// rect returns a part of a new buffer or image, which may have a margin on each side.
func (m *model) rect(size memory.Box, element int) memory.Rect {
	margin := func() int { return m.random.IntN(2) * m.random.IntN(3) }
	size.X, size.Y, size.Z = element*margin(), margin(), margin()
	box := memory.Box{Width: size.X + size.Width + element*margin(), Height: size.Y + size.Height + margin(), Depth: size.Z + size.Depth}
	whole := memory.PackedIn(m.alloc(box.Bytes()), box)
	if m.random.IntN(4) == 0 {
		whole.Image = &picture{whole}
		whole.Address = 0
	}
	return whole.Part(size)
}

// addresses lists the bytes of a rectangle, row by row.
func addresses(r memory.Rect) (list []int) {
	corner := int(r.Address)
	if image, ok := r.Image.(*picture); ok {
		corner += int(image.Address)
	}
	for z := range r.Depth {
		for y := range r.Height {
			for x := range r.Width {
				list = append(list, corner+z*r.Plane+y*r.Row+x)
			}
		}
	}
	return list
}

// box lists the bytes that a side of a [CopyBox] covers.
func (m *model) box(p Place, extent [3]int) []int {
	size := memory.Box{X: p.Origin[0], Y: p.Origin[1], Z: p.Origin[2], Width: extent[0], Height: extent[1], Depth: extent[2]}
	if image, ok := p.Image.(*picture); ok {
		if size.X+size.Width > image.Width || size.Y+size.Height > image.Height || size.Z+size.Depth > image.Depth {
			m.Errorf("%+v leaves its image", size)
		}
		return addresses(image.Part(size))
	}
	if p.Pitch < size.Width || p.LayerPitch%p.Pitch != 0 || p.LayerPitch < p.Pitch*size.Height {
		m.Errorf("%+v does not hold %v", p, extent)
	}
	return addresses(memory.Rect{Region: memory.Region{Address: p.Address}, Layout: memory.Layout{Box: size, Row: p.Pitch, Plane: p.LayerPitch}})
}

func (m *model) run(op *Op) error {
	m.ops++
	row := func(p Place) []int { return addresses(memory.RowOf(memory.Region{Address: p.Address, Size: op.Size})) }
	switch info := m.encoder.Info; {
	case op.Size == 0:
		return fmt.Errorf("%+v is empty", op)
	case op.Kind == Copy && op.Dst.Image == nil && op.Src.Image == nil:
		m.copy(row(op.Dst), row(op.Src))
	case op.Kind == CopyBox:
		m.copy(m.box(op.Dst, op.Extent), m.box(op.Src, op.Extent))
	case op.Kind == Fill || op.Kind == FillRows && info.Features&RowFills != 0:
		n, rows, pitch := len(op.Pattern), 1, op.Size
		if op.Kind == FillRows {
			rows, pitch = op.Extent[1], op.Dst.Pitch
		}
		if bits.OnesCount(uint(n)) != 1 || n > info.MaxPattern || (int(op.Dst.Address)|op.Size|pitch)%n != 0 || pitch < op.Size {
			return fmt.Errorf("no device takes %+v", op)
		}
		for y := range rows {
			copy(m.memory[int(op.Dst.Address)+y*pitch:], bytes.Repeat(op.Pattern, op.Size/n))
		}
	default:
		return fmt.Errorf("the device does not offer %+v", op)
	}
	return nil
}

func (m *model) copy(to, from []int) {
	for i, address := range from {
		if _, written := slices.BinarySearch(to, address); written {
			m.Errorf("a copy reads and writes address %d", address)
			return
		}
		m.memory[to[i]] = m.memory[address]
	}
}

// holds checks all of the memory but a bounce buffer.
func (m *model) holds(err error, want []byte, bounce memory.Region) {
	m.Helper()
	copy(want[bounce.Address:], m.memory[bounce.Address:][:bounce.Size])
	if err != nil || !bytes.Equal(m.memory, want) {
		m.Errorf("the memory is not as a plain loop leaves it (error: %v)", err)
	}
}

func TestFillMatchesAPlainLoop(t *testing.T) {
	eachModel(t, func(m *model) {
		pattern := bytes.Repeat(m.bytes([]int{1, 2, 3, 4, 8, 12}[m.random.IntN(6)]), 1+m.random.IntN(2))
		r := m.rect(m.size(len(pattern)), len(pattern))
		var bounce memory.Region
		if m.encoder.Info.FillNeedsBounce(&r, pattern) {
			bounce = m.alloc(len(pattern) * (1 + m.random.IntN(r.Bytes()/len(pattern))))
		}
		want := slices.Clone(m.memory)
		for i, address := range addresses(r) {
			want[address] = pattern[i%len(pattern)]
		}
		m.holds(m.encoder.Fill(r, pattern, bounce), want, bounce)
		if most := len(pattern) + 16; r.Image == nil && m.ops > most {
			m.Errorf("a fill of %+v takes %d operations, want at most %d", r.Layout, m.ops, most)
		}
	})
}

func TestCopyMatchesAPlainLoop(t *testing.T) {
	eachModel(t, func(m *model) {
		element := 1 + m.random.IntN(8)
		size := m.size(element)
		to, from := m.rect(size, element), m.rect(size, element)
		bounce := m.alloc(element * (1 + m.random.IntN(size.Bytes()/element)))
		want, sources := slices.Clone(m.memory), addresses(from)
		for i, address := range addresses(to) {
			want[address] = want[sources[i]]
		}
		if m.random.IntN(2) == 0 {
			m.holds(m.encoder.Copy(to, from), want, memory.Region{})
		} else {
			m.holds(m.encoder.CopyThrough(&to, &from, bounce), want, bounce)
		}
	})
}

// One row of a rectangle can be copied however far it is from the next.
func TestASingleRowHasNoPitch(t *testing.T) {
	row := memory.Rect{Layout: memory.Layout{Box: memory.Box{Width: 8, Height: 1, Depth: 1}, Row: 1 << 40, Plane: 1 << 41}}
	image := memory.Rect{Layout: row.Packed(), Image: new(picture)}
	var op Op
	op.SetCopy(&image, &row)
	if op.Src.Pitch != 8 || op.Src.LayerPitch != 8 {
		t.Errorf("a row of 8 bytes is at %+v", op.Src)
	}
}
