package nvrtc

import (
	"bytes"
	"debug/elf"
	"errors"
	"slices"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/format/cubin"
	"github.com/gustgpu/gust/internal/format/ptx"
	"github.com/gustgpu/gust/internal/native/nvjitlinkapi"
)

// A part is a checked copy of an [Input].
type part struct {
	name string
	kind nvjitlinkapi.InputType
	code []byte
	ptx  []byte // the PTX of code, if that is known

	exports []string // of PTX or a cubin, the symbols that no other part may define
}

func newPart(in Input) (part, error) {
	if err := checkOptions([]string{in.Name}); err != nil {
		return part{}, err
	}
	p := part{name: in.Name, kind: kindOf(in.Code), code: slices.Clone(in.Code)}
	text := in.PTX
	var err error
	switch p.kind {
	case nvjitlinkapi.InputPTX:
		text = in.Code
	case nvjitlinkapi.InputCubin, nvjitlinkapi.InputFatbin:
		var info cubin.Info
		info, err = cubin.Inspect(p.code)
		if text == nil {
			text = info.PTX
		}
		if err == nil && p.kind == nvjitlinkapi.InputCubin {
			p.exports, err = cubinExports(p.code)
		}
	case nvjitlinkapi.InputObject, nvjitlinkapi.InputLibrary:
		err = cubin.CheckHost(p.code)
	}
	if err != nil {
		return part{}, failure.Invalidf("%s: %w", p.name, err)
	}
	if text == nil && p.kind != nvjitlinkapi.InputPTX {
		return p, nil
	}

	text, _, _ = bytes.Cut(cubin.CleanPTX(text), []byte{0})
	// A syntax error is left to the linker, whose log says more.
	if _, err := ptx.Signatures(text); errors.Is(err, ptx.ErrNotPTX) {
		return part{}, failure.Invalidf("%s is no binary that can be linked, and PTX would be UTF-8 text that starts with .version", p.name)
	} else if errors.Is(err, ptx.ErrLimit) {
		return part{}, failure.Invalidf("%s: %w", p.name, err)
	}
	terminated := slices.Concat(text, []byte{0})
	p.ptx = terminated[:len(text)]
	if p.kind == nvjitlinkapi.InputPTX {
		p.code, p.exports = terminated, ptx.Exports(text)
	}
	return p, nil
}

func cubinExports(code []byte) (names []string, err error) {
	file, err := elf.NewFile(bytes.NewReader(code))
	if err != nil {
		return nil, err
	}
	if file.Type != elf.ET_REL { // nvJitLink would leave it out without a word
		return nil, errors.New("the cubin is linked already: compile it with Options.Relocatable, or nvcc's -rdc=true")
	}
	symbols, err := file.Symbols()
	for _, s := range symbols {
		if elf.ST_BIND(s.Info) == elf.STB_GLOBAL && s.Section != elf.SHN_UNDEF && s.Section != elf.SHN_COMMON {
			names = append(names, s.Name)
		}
	}
	return names, err
}

// kindOf tells the formats apart, as nvJitLink itself does only in later versions.
func kindOf(code []byte) nvjitlinkapi.InputType {
	info, _ := cubin.Inspect(code)
	switch {
	case bytes.HasPrefix(code, []byte("\xed\x43\x4e\x7f")), bytes.HasPrefix(code, []byte("BC\xc0\xde")):
		return nvjitlinkapi.InputLTOIR
	case cubin.IsArchive(code):
		return nvjitlinkapi.InputLibrary
	case cubin.IsObject(code):
		return nvjitlinkapi.InputObject
	case info.Kind == cubin.Cubin:
		return nvjitlinkapi.InputCubin
	case info.Kind == cubin.Fatbin:
		return nvjitlinkapi.InputFatbin
	}
	return nvjitlinkapi.InputPTX
}

// mayHaveLTOIR reports whether the linker could take LTO-IR from p. It looks into
// fatbins, objects and libraries only with inContainers.
func (p part) mayHaveLTOIR(inContainers bool) bool {
	return p.kind == nvjitlinkapi.InputLTOIR || inContainers && p.kind != nvjitlinkapi.InputPTX && p.kind != nvjitlinkapi.InputCubin
}
