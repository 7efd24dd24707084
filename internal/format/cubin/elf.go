package cubin

import (
	"errors"
	"fmt"
	"slices"
)

const (
	elfHeaderSize    = 64
	elfSegmentSize   = 56
	elfSectionSize   = 64
	elfClass64       = 2
	elfLittleEndian  = 1
	elfMachineCUDA   = 190
	elfExtendedIndex = 0xffff
)

// table locates an array of headers in an ELF file.
type table struct{ offset, stride, count uint64 }

func (t table) end() uint64 { return t.offset + t.stride*t.count }

func segmentTable(h []byte) table {
	return table{le.Uint64(h[32:]), uint64(le.Uint16(h[54:])), uint64(le.Uint16(h[56:]))}
}

func sectionTable(h []byte) table {
	return table{le.Uint64(h[40:]), uint64(le.Uint16(h[58:])), uint64(le.Uint16(h[60:]))}
}

// each visits the entries of t, which must be size bytes long.
func (t table) each(code []byte, size uint64, what string, visit func(entry []byte) error) error {
	if t.count > 0 && t.stride != size {
		return fmt.Errorf("it is damaged: its %s has entries of %d bytes", what, t.stride)
	}
	entries, err := within(code, t.offset, t.stride*t.count, what)
	for ; err == nil && len(entries) > 0; entries = entries[size:] {
		err = visit(entries)
	}
	return err
}

// occupiesFile reports whether a section of this type has its bytes in the file.
func occupiesFile(sectionType uint32) bool {
	// SHT_NULL and SHT_NOBITS, then uninitialised global, local, shared and reserved shared memory.
	return !slices.Contains([]uint32{0, 8, 0x70000007, 0x70000009, 0x7000000a, 0x70000015}, sectionType)
}

func checkELF(code []byte) error {
	header, err := within(code, 0, elfHeaderSize, "ELF header")
	if err != nil {
		return err
	}
	if header[4] != elfClass64 || header[5] != elfLittleEndian || le.Uint16(header[18:]) != elfMachineCUDA {
		return errors.New("it is an ELF file, but not one for a CUDA device")
	}
	return checkTables(code)
}

// checkTables checks an ELF file that has its whole header.
func checkTables(code []byte) error {
	header := code[:elfHeaderSize]
	sections := sectionTable(header)
	if sections.count == 0 { // the first section's size holds a count beyond 16 bits
		first, err := within(code, sections.offset, elfSectionSize, "section table")
		if err != nil {
			return err
		}
		sections.count = min(le.Uint64(first[32:]), uint64(len(code)))
	}
	names := uint64(le.Uint16(header[62:]))
	if names != elfExtendedIndex && names >= sections.count {
		return fmt.Errorf("it is damaged: its names are in section %d of %d", names, sections.count)
	}
	err := sections.each(code, elfSectionSize, "section table", func(s []byte) error {
		if !occupiesFile(le.Uint32(s[4:])) {
			return nil
		}
		_, err := within(code, le.Uint64(s[24:]), le.Uint64(s[32:]), "section")
		return err
	})
	if err != nil {
		return err
	}
	return segmentTable(header).each(code, elfSegmentSize, "segment table", func(s []byte) error {
		_, err := within(code, le.Uint64(s[8:]), le.Uint64(s[32:]), "segment")
		return err
	})
}
