package cubin

import (
	"bytes"
	"errors"
	"strconv"
)

const (
	archiveMagic     = "!<arch>\n"
	memberHeaderSize = 60
	coffMagic        = "\x64\x86" // the machine type of x86-64
)

// IsObject reports whether code is an object file of the host, which may carry
// device code for a linker.
func IsObject(code []byte) bool {
	return isHostELF(code) || bytes.HasPrefix(code, []byte(coffMagic))
}

// IsArchive reports whether code is a static library.
func IsArchive(code []byte) bool { return bytes.HasPrefix(code, []byte(archiveMagic)) }

func isHostELF(code []byte) bool {
	return bytes.HasPrefix(code, []byte(elfMagic)) && len(code) >= elfHeaderSize && le.Uint16(code[18:]) != elfMachineCUDA
}

// CheckHost fails for an ELF object or an archive that is truncated, or whose
// tables point outside it. It passes other formats.
func CheckHost(code []byte) error {
	if !IsArchive(code) {
		return checkObject(code)
	}
	for offset := uint64(len(archiveMagic)); offset < uint64(len(code)); {
		header, err := within(code, offset, memberHeaderSize, "member header")
		if err != nil {
			return err
		}
		size, err := strconv.ParseUint(string(bytes.TrimSpace(header[48:58])), 10, 64)
		if err != nil {
			return errors.New("it is damaged: a member has no size")
		}
		member, err := within(code, offset+memberHeaderSize, size, "member")
		if err != nil {
			return err
		}
		if err := checkObject(member); err != nil {
			return err
		}
		offset += memberHeaderSize + size + size%2
	}
	return nil
}

func checkObject(code []byte) error {
	switch {
	case !isHostELF(code):
		return nil
	case code[4] != elfClass64 || code[5] != elfLittleEndian:
		return errors.New("it is an ELF file, but not a 64-bit, little-endian one")
	}
	return checkTables(code)
}
