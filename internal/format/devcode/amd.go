package devcode

import (
	"bytes"
	"debug/elf"
	"fmt"
	"strings"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
)

const (
	bundleMagic  = "__CLANG_OFFLOAD_BUNDLE__"
	spirvTarget  = "hip-spirv64-amd-amdhsa--amdgcnspirv"
	noteMetadata = 32 // NT_AMDGPU_METADATA
)

func damaged(f Format, format string, args ...any) error {
	return failure.Invalidf("the code is %v, but truncated or damaged: %s", f, fmt.Sprintf(format, args...))
}

// slice returns size bytes of code from offset, if it has them.
func slice(code []byte, offset, size uint64) ([]byte, bool) {
	if n := uint64(len(code)); offset > n || size > n-offset {
		return nil, false
	}
	return code[offset : offset+size], true
}

// ReadAMD returns the kernels of an [AMDObject], a [Bundle] or a [CompressedBundle].
// They are nil if the code does not tell.
func ReadAMD(code []byte) (Kernels, error) {
	switch Detect(code) {
	case Bundle:
		return readBundle(code)
	case CompressedBundle:
		return nil, checkCompressed(code)
	}
	return readObject(code)
}

// BundleSPIRV wraps a module, which does not say where it ends, as HIP takes it.
func BundleSPIRV(module []byte) []byte {
	offset := roundUp(len(bundleMagic)+4*8+len(spirvTarget), 8)
	bundle := append(make([]byte, 0, offset+len(module)), bundleMagic...)
	for _, field := range []int{1, offset, len(module), len(spirvTarget)} {
		bundle = le.AppendUint64(bundle, uint64(field))
	}
	return append(append(bundle, spirvTarget...)[:offset], module...)
}

// readBundle takes the kernels from the first entry that tells: all come from one source.
func readBundle(code []byte) (kernels Kernels, err error) {
	at := uint64(len(bundleMagic))
	count, ok := slice(code, at, 8)
	if !ok {
		return nil, damaged(Bundle, "it has no table")
	}
	at += 8
	total := 0
	for i := range le.Uint64(count) {
		header, ok := slice(code, at, 24)
		if !ok {
			return nil, damaged(Bundle, "its table ends at entry %d", i+1)
		}
		target, named := slice(code, at+24, le.Uint64(header[16:]))
		entry, whole := slice(code, le.Uint64(header), le.Uint64(header[8:]))
		if total += len(entry); !named || !whole || total > len(code) {
			return nil, damaged(Bundle, "entry %d does not fit in it", i+1)
		}
		at += 24 + uint64(len(target))
		var found Kernels
		switch Detect(entry) {
		case AMDObject:
			found, err = readObject(entry)
		case SPIRV:
			found, _, err = ReadSPIRV(entry)
		}
		if err != nil {
			return nil, fmt.Errorf("the entry for %.60q: %w", target, err)
		}
		if kernels == nil {
			kernels = found
		}
	}
	return kernels, nil
}

// checkCompressed checks the length that follows the magic, a version and a method.
func checkCompressed(code []byte) error {
	if len(code) < 24 {
		return damaged(CompressedBundle, "it has no header")
	}
	size := le.Uint64(code[8:])
	switch version := le.Uint16(code[4:]); version {
	case 2:
		size = uint64(uint32(size))
	case 3:
	default:
		return failure.Invalidf("the code is %v of version %d, whose length gust cannot check; build it without --offload-compress", CompressedBundle, version)
	}
	if size > uint64(len(code)) {
		return damaged(CompressedBundle, "it has %d of its %d bytes", len(code), size)
	}
	return nil
}

func readObject(code []byte) (kernels Kernels, err error) {
	file, err := elf.NewFile(bytes.NewReader(code))
	if err != nil {
		return nil, damaged(AMDObject, "%v", err)
	}
	for _, s := range file.Sections {
		if _, ok := slice(code, s.Offset, s.FileSize); !ok && s.Type != elf.SHT_NOBITS {
			return nil, damaged(AMDObject, "section %q lies outside it", s.Name)
		}
	}
	for _, p := range file.Progs {
		segment, ok := slice(code, p.Off, p.Filesz)
		if !ok {
			return nil, damaged(AMDObject, "a segment lies outside it")
		}
		if p.Type == elf.PT_NOTE && kernels == nil {
			if kernels, err = readNotes(segment); err != nil {
				return nil, err
			}
		}
	}
	return kernels, nil
}

func readNotes(notes []byte) (Kernels, error) {
	for len(notes) >= 12 {
		start := uint64(12 + roundUp(int(le.Uint32(notes)), 4))
		content, ok := slice(notes, start, uint64(le.Uint32(notes[4:])))
		if !ok {
			return nil, damaged(AMDObject, "a note lies outside its segment")
		}
		if le.Uint32(notes[8:]) == noteMetadata && literal(notes[12:start]) == "AMDGPU" {
			return readMetadata(content)
		}
		notes = notes[min(len(notes), int(start)+roundUp(len(content), 4)):]
	}
	return nil, nil
}

func readMetadata(content []byte) (Kernels, error) {
	decoder := msgpack{rest: content}
	root := decoder.value(0)
	if decoder.bad {
		return nil, damaged(AMDObject, "its metadata cannot be read")
	}
	kernels := Kernels{}
	for _, entry := range root.field("amdhsa.kernels").items {
		k := new(Kernel)
		for _, arg := range entry.field(".args").items {
			param := Param{Name: arg.field(".name").text, Size: int(min(arg.field(".size").number, maxTypeSize)), Kind: kernelcall.Unknown}
			switch kind := arg.field(".value_kind").text; {
			case strings.HasPrefix(kind, "hidden_"):
				continue
			case kind == "global_buffer":
				param.Role = Pointer
			case kind != "by_value":
				param.Role = Opaque
			}
			k.Params = append(k.Params, param)
		}
		kernels[entry.field(".name").text] = k
	}
	return kernels, nil
}
