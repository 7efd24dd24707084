// Package cubin tells PTX, cubins and fatbins apart, and checks that a binary
// lies within its bytes. The driver takes an image without a length, and would
// read past the end of a truncated one. Machine code is never looked at.
package cubin

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"unsafe"
)

// Kind is the format of an image.
type Kind int

// Whatever is neither a cubin nor a fatbin counts as PTX.
const (
	PTX Kind = iota
	Cubin
	Fatbin
)

func (k Kind) String() string { return [...]string{"PTX", "cubin", "fatbin"}[k] }

// Info describes an image.
type Info struct {
	Kind Kind
	// PTX is the image itself, or the last uncompressed PTX in a fatbin, or nil.
	PTX []byte
}

const (
	elfMagic    = "\x7fELF"
	fatbinMagic = "\x50\xed\x55\xba"
)

var le = binary.LittleEndian

// Inspect classifies code. It fails for a cubin or a fatbin that is truncated,
// or whose tables point outside it.
func Inspect(code []byte) (Info, error) {
	switch {
	case bytes.HasPrefix(code, []byte(elfMagic)):
		return Info{Kind: Cubin}, checkELF(code)
	case bytes.HasPrefix(code, []byte(fatbinMagic)):
		text, err := checkFatbin(code)
		return Info{Fatbin, text}, err
	}
	return Info{PTX, code}, nil
}

// Extent returns the length of the whole, well-formed image at p.
func Extent(p unsafe.Pointer) int {
	n := 0
	for ; *(*byte)(unsafe.Add(p, n)) != 0; n++ {
		if n != len(elfMagic)-1 {
			continue
		}
		switch unsafe.String((*byte)(p), n+1) {
		case elfMagic:
			header := unsafe.Slice((*byte)(p), elfHeaderSize)
			return int(max(elfHeaderSize, segmentTable(header).end(), sectionTable(header).end()))
		case fatbinMagic:
			header := unsafe.Slice((*byte)(p), fatbinHeaderSize)
			return int(le.Uint16(header[6:])) + int(le.Uint64(header[8:]))
		}
	}
	return n
}

// within returns size bytes of code from offset, or an error that names them.
func within(code []byte, offset, size uint64, what string) ([]byte, error) {
	n := uint64(len(code))
	if offset > n || size > n-offset {
		return nil, fmt.Errorf("it is truncated or damaged: its %s takes %d bytes from offset %d, and there are %d in all", what, size, offset, n)
	}
	return code[offset : offset+size], nil
}
