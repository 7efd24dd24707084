package devcode

import (
	"bytes"
	"errors"
	"slices"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
)

// The numbers of SPIR-V's specification.
const (
	spirvMagic       = 0x07230203
	spirvHeaderWords = 5

	opName              = 5
	opMemoryModel       = 14
	opEntryPoint        = 15
	opExecutionMode     = 16
	opTypeInt           = 21
	opTypeFloat         = 22
	opTypeVector        = 23
	opTypeArray         = 28
	opTypeStruct        = 30
	opTypePointer       = 32
	opConstant          = 43
	opFunction          = 54
	opFunctionParameter = 55
	opFunctionEnd       = 56
	opFunctionCall      = 57
	opDecorate          = 71

	modelKernel          = 6
	addressingPhysical64 = 2
	modeLocalSize        = 17
	decorationCPacked    = 10
	storageWorkgroup     = 4
	storageFunction      = 7
)

// operands holds the least number that each instruction of interest has.
var operands = map[uint32]int{
	opName: 2, opMemoryModel: 2, opEntryPoint: 3, opExecutionMode: 2, opTypeInt: 3, opTypeFloat: 2, opTypeVector: 3, opTypeArray: 3,
	opTypeStruct: 1, opTypePointer: 3, opConstant: 3, opFunction: 4, opFunctionParameter: 2, opFunctionCall: 3, opDecorate: 2,
}

// spirvType is a type as OpenCL C lays it out.
type spirvType struct {
	size, align int
	param       Param // what a parameter of this type takes
}

// maxTypeSize is far above any kernel's arguments, and keeps sizes from overflowing.
const maxTypeSize = 1 << 24

type spirvReader struct {
	entries   map[string]uint32
	names     map[uint32]string
	packed    map[uint32]bool
	constants map[uint32]int
	types     map[uint32]spirvType
	blocks    map[uint32][3]int
	functions map[uint32]*Kernel
	called    []uint32
	open      *Kernel
}

// ReadSPIRV returns the kernels of a module of OpenCL's flavour, and the module in
// the host's byte order. It checks that the module is whole, not that it is valid.
func ReadSPIRV(code []byte) (Kernels, []byte, error) {
	if len(code)%4 != 0 || len(code) <= 4*spirvHeaderWords {
		return nil, nil, failure.Invalidf("the SPIR-V is truncated: it has %d bytes", len(code))
	}
	if le.Uint32(code) != spirvMagic {
		code = slices.Clone(code)
		for word := range slices.Chunk(code, 4) {
			slices.Reverse(word)
		}
	}
	r := spirvReader{
		entries: map[string]uint32{}, names: map[uint32]string{}, packed: map[uint32]bool{}, constants: map[uint32]int{},
		types: map[uint32]spirvType{}, blocks: map[uint32][3]int{}, functions: map[uint32]*Kernel{},
	}
	for rest := code[4*spirvHeaderWords:]; len(rest) > 0; {
		op, words := le.Uint32(rest)&0xffff, int(le.Uint32(rest)>>16)
		if words <= operands[op] || 4*words > len(rest) {
			return nil, nil, failure.Invalidf("the SPIR-V is truncated or damaged at byte %d", len(code)-len(rest))
		}
		if err := r.read(op, rest[4:4*words]); err != nil {
			return nil, nil, err
		}
		rest = rest[4*words:]
	}
	if r.open != nil || len(r.functions) == 0 || slices.ContainsFunc(r.called, func(id uint32) bool { return r.functions[id] == nil }) {
		return nil, nil, failure.Invalidf("the SPIR-V is truncated: it lacks the code of a function")
	}
	kernels := Kernels{}
	for name, id := range r.entries {
		kernels[name] = r.functions[id]
	}
	return kernels, code, nil
}

func literal(b []byte) string {
	text, _, _ := bytes.Cut(b, []byte{0})
	return string(text)
}

func (r *spirvReader) read(op uint32, b []byte) error {
	word := func(i int) uint32 { return le.Uint32(b[4*i:]) }
	switch op {
	case opMemoryModel:
		if word(0) != addressingPhysical64 {
			return failure.Newf(errors.ErrUnsupported, "the SPIR-V is a shader or has 32-bit addresses; compile OpenCL C for the target spirv64")
		}
	case opEntryPoint:
		if word(0) == modelKernel {
			r.entries[literal(b[8:])], r.called = word(1), append(r.called, word(1))
		}
	case opExecutionMode:
		if word(1) == modeLocalSize && len(b) == 20 {
			r.blocks[word(0)] = [3]int{int(word(2)), int(word(3)), int(word(4))}
		}
	case opName:
		r.names[word(0)] = literal(b[4:])
	case opDecorate:
		if word(1) == decorationCPacked {
			r.packed[word(0)] = true
		}
	case opConstant:
		r.constants[word(1)] = int(word(2))
	case opTypeInt: // a kernel's integers have no sign
		r.define(word(0), int(word(1)/8), int(word(1)/8), kernelcall.Integer)
	case opTypeFloat:
		kind := kernelcall.Float
		if word(1) == 16 { // Go has no such type, so its bits must do
			kind = kernelcall.Unknown
		}
		r.define(word(0), int(word(1)/8), int(word(1)/8), kind)
	case opTypeVector:
		size := r.types[word(1)].size * int(word(2)+word(2)%2) // three take the room of four
		r.define(word(0), size, size, kernelcall.Struct)
	case opTypeArray:
		element := r.types[word(1)]
		r.define(word(0), element.size*r.constants[word(2)], element.align, kernelcall.Struct)
	case opTypeStruct:
		size, align, known := 0, 1, true
		for i := 1; i < len(b)/4; i++ {
			member := r.types[word(i)]
			if known = known && member.size > 0; r.packed[word(0)] || !known {
				member.align = 1
			}
			size, align = roundUp(size, member.align)+member.size, max(align, member.align)
		}
		if !known {
			size = 0
		}
		r.define(word(0), roundUp(size, align), align, kernelcall.Struct)
	case opTypePointer:
		param := Param{Role: Pointer}
		switch word(1) {
		case storageWorkgroup:
			param.Role = Local
		case storageFunction: // that is how a struct is passed by value
			param = Param{Size: r.types[word(2)].size, Kind: kernelcall.Struct}
		}
		r.types[word(0)] = spirvType{8, 8, param}
	case opFunction:
		r.open = &Kernel{Block: r.blocks[word(1)]}
		r.functions[word(1)] = r.open
	case opFunctionParameter:
		t, plain := r.types[word(0)]
		if !plain {
			t.param.Role = Opaque
		}
		t.param.Name = r.names[word(1)]
		if r.open != nil {
			r.open.Params = append(r.open.Params, t.param)
		}
	case opFunctionCall:
		r.called = append(r.called, word(2))
	case opFunctionEnd:
		r.open = nil
	}
	return nil
}

func (r *spirvReader) define(id uint32, size, align int, kind kernelcall.Kind) {
	if size > maxTypeSize {
		size, align = 0, 0
	}
	r.types[id] = spirvType{size, align, Param{Size: size, Kind: kind}}
}

func roundUp(n, to int) int { return (n + to - 1) / to * to }
