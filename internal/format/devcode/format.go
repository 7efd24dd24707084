// Package devcode tells the formats of device code apart, and reads the kernels'
// parameters from SPIR-V and from AMD's code objects. It also checks that a binary
// lies within its bytes, as HIP takes one without a length.
package devcode

import (
	"bytes"
	"encoding/binary"
	"errors"
	"regexp"

	"github.com/gustgpu/gust/internal/core/failure"
)

// Format is a kind of device code, as messages name it.
type Format string

// The formats.
const (
	Source           Format = "source code" // any text but PTX
	SPIRV            Format = "SPIR-V"
	AMDObject        Format = "an AMD code object"
	Bundle           Format = "an offload bundle" // clang's, of code for several devices
	CompressedBundle Format = "a compressed offload bundle"
	OtherELF         Format = "an ELF file"
	CUDA             Format = "code for CUDA" // PTX, a cubin or a fatbin
	UTF16            Format = "UTF-16 text (save it as UTF-8)"
	Unknown          Format = "in no format that gust knows"
)

const (
	elfMagic      = "\x7fELF"
	machineCUDA   = 190
	machineAMDGPU = 224
)

var (
	le        = binary.LittleEndian
	ptxHeader = regexp.MustCompile(`(?:^|[\r\n])[ \t]*\.version[ \t]+\d+\.\d+[^=]*?\.target[ \t]`)
)

// Detect returns the format of code.
func Detect(code []byte) Format {
	starts := func(magic string) bool { return bytes.HasPrefix(code, []byte(magic)) }
	switch {
	case starts("\x03\x02\x23\x07"), starts("\x07\x23\x02\x03"):
		return SPIRV
	case starts(bundleMagic):
		return Bundle
	case starts("CCOB") && bytes.IndexByte(code, 0) >= 0:
		return CompressedBundle
	case starts("\x50\xed\x55\xba"):
		return CUDA
	case starts(elfMagic) && len(code) >= 20:
		switch le.Uint16(code[18:]) {
		case machineAMDGPU:
			return AMDObject
		case machineCUDA:
			return CUDA
		}
		return OtherELF
	case starts("\xff\xfe"), starts("\xfe\xff"):
		return UTF16
	case bytes.IndexByte(bytes.TrimRight(code, "\x00"), 0) >= 0:
		return Unknown
	case ptxHeader.MatchString(Text(code)):
		return CUDA
	}
	return Source
}

// Text returns source code without a byte-order mark or closing NULs.
func Text(code []byte) string {
	return string(bytes.TrimRight(bytes.TrimPrefix(code, []byte("\ufeff")), "\x00"))
}

// Refuse returns the error for a device that takes other formats than f.
func (f Format) Refuse(takes string) error {
	return failure.Newf(errors.ErrUnsupported, "the code is %v, and this device takes %s", f, takes)
}
