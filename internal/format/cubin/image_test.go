package cubin

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"
)

// cubin returns an ELF file with one section of bytes, one that takes none, and
// one segment. Its tables come last.
func cubin() []byte {
	const content = 16
	const sections, segments = elfHeaderSize + content, elfHeaderSize + content + 2*elfSectionSize
	code := make([]byte, segments+elfSegmentSize)
	copy(code, elfMagic)
	code[4], code[5] = elfClass64, elfLittleEndian
	for at, value := range map[int]uint16{
		18: elfMachineCUDA, 32: segments, 40: sections, 54: elfSegmentSize, 56: 1, 58: elfSectionSize, 60: 2,
		sections + 4: 1, sections + 24: elfHeaderSize, sections + 32: content,
		sections + elfSectionSize + 4: 8, sections + elfSectionSize + 32: math.MaxUint16,
		segments + 8: elfHeaderSize, segments + 32: content,
	} {
		le.PutUint16(code[at:], value)
	}
	return code
}

func entry(kind uint16, flags uint64, payload []byte) []byte {
	header := make([]byte, entryHeaderSize)
	le.PutUint16(header, kind)
	le.PutUint32(header[4:], entryHeaderSize)
	le.PutUint64(header[8:], uint64(len(payload)))
	le.PutUint64(header[40:], flags)
	return append(header, payload...)
}

func fatbin() []byte {
	content := slices.Concat(entry(entryELF, 0, cubin()), entry(entryPTX, 0, []byte("text\x00\x00\x00\x00")), entry(entryPTX, 0x2000, []byte("squeezed")))
	return append(le.AppendUint64(le.AppendUint16([]byte(fatbinMagic+"\x01\x00"), fatbinHeaderSize), uint64(len(content))), content...)
}

func TestWholeImages(t *testing.T) {
	for _, c := range []struct {
		code []byte
		kind Kind
		text string
	}{{cubin(), Cubin, ""}, {fatbin(), Fatbin, "text"}, {[]byte(".version"), PTX, ".version"}, {nil, PTX, ""}} {
		info, err := Inspect(c.code)
		extent := Extent(unsafe.Pointer(&append(c.code, 0, 1)[0]))
		if err != nil || info.Kind != c.kind || string(info.PTX) != c.text || extent != len(c.code) {
			t.Errorf("%v of %d bytes: got %v with %q, of %d bytes, %v", c.kind, len(c.code), info.Kind, info.PTX, extent, err)
		}
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	for _, code := range [][]byte{cubin(), fatbin()} {
		for n := len(elfMagic); n < len(code); n++ {
			if info, err := Inspect(code[:n:n]); err == nil {
				t.Errorf("%d of the %d bytes of a %v pass", n, len(code), info.Kind)
			}
		}
	}
}

// follow reads all that a loader would, and panics where that leaves the image.
func follow(code []byte) {
	span := func(b []byte, offset, size uint64) []byte { return b[offset:][:size:size] }
	switch {
	case bytes.HasPrefix(code, []byte(fatbinMagic)):
		for rest := span(code, uint64(le.Uint16(code[6:])), le.Uint64(code[8:])); len(rest) > 0; {
			start, size := uint64(le.Uint32(rest[4:])), le.Uint64(rest[8:])
			if payload := span(rest, start, size); le.Uint16(rest) == entryELF && le.Uint64(rest[40:])&entryCompressed == 0 {
				follow(payload)
			}
			rest = rest[start+size:]
		}
	case bytes.HasPrefix(code, []byte(elfMagic)):
		for i := range uint64(le.Uint16(code[60:])) {
			if s := span(code, le.Uint64(code[40:])+i*elfSectionSize, elfSectionSize); occupiesFile(le.Uint32(s[4:])) {
				span(code, le.Uint64(s[24:]), le.Uint64(s[32:]))
			}
		}
		for i := range uint64(le.Uint16(code[56:])) {
			s := span(code, le.Uint64(code[32:])+i*elfSegmentSize, elfSegmentSize)
			span(code, le.Uint64(s[8:]), le.Uint64(s[32:]))
		}
	}
}

func TestMutantsThatPassStayInBounds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, whole := range [][]byte{cubin(), fatbin()} {
		const mutants = 20000
		passed := 0
		for range mutants {
			code := slices.Clip(slices.Clone(whole))
			for range 1 + random.IntN(3) {
				switch at := 4 + random.IntN(len(code)-12); random.IntN(3) {
				case 0:
					code[at] ^= 1 << random.IntN(8)
				case 1:
					le.PutUint16(code[at&^1:], uint16(random.IntN(len(code))))
				default: // sums with these wrap around
					le.PutUint64(code[max(8, at&^7):], -random.Uint64N(100))
				}
			}
			if _, err := Inspect(code); err == nil {
				passed++
				follow(code)
			}
		}
		if passed < mutants/10 || passed > mutants*9/10 {
			t.Errorf("%d of %d mutants pass, so one of the outcomes is hardly tested", passed, mutants)
		}
	}
}
