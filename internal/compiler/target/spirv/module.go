package spirv

import (
	"encoding/binary"
	"maps"
	"slices"
)

// word is an operand. An id is a word that names the result of an instruction.
type (
	word = uint32
	id   = word
)

// section is a run of instructions.
type section []word

func (s *section) add(op opcode, operands ...word) {
	*s = append(append(*s, word(1+len(operands))<<16|word(op)), operands...)
}

// literal returns the words of a string.
func literal(text string) (words []word) {
	padded := append([]byte(text), make([]byte, 4-len(text)%4)...)
	for four := range slices.Chunk(padded, 4) {
		words = append(words, binary.LittleEndian.Uint32(four))
	}
	return words
}

// module collects the sections of a module, which come in the order of these fields.
type module struct {
	version      word
	capabilities map[word]bool
	extensions   section
	head         section // from the imports to the execution modes
	strings      section
	names        section
	decorations  section
	globals      section // types, constants and variables
	code         section

	last     id
	declared map[declaration]id
}

// declaration identifies a type or a constant, of which a module must not have two alike.
type declaration struct {
	op       opcode
	of       id // a constant's type
	operands [2]word
}

func newModule() *module {
	return &module{
		version:      version1_0,
		capabilities: map[word]bool{capabilityAddresses: true, capabilityKernel: true},
		declared:     make(map[declaration]id),
	}
}

func (m *module) newID() id {
	m.last++
	return m.last
}

// define adds an instruction to a section, and returns its result. The type is 0 if it has none.
func (m *module) define(s *section, op opcode, resultType id, operands ...word) id {
	result := m.newID()
	start := []word{resultType, result}
	if resultType == 0 {
		start = start[1:]
	}
	s.add(op, append(start, operands...)...)
	return result
}

// declare returns a type, or a constant of some type. It takes at most two operands.
func (m *module) declare(op opcode, of id, operands ...word) id {
	key := declaration{op: op, of: of}
	copy(key.operands[:], operands)
	if m.declared[key] == 0 {
		m.declared[key] = m.define(&m.globals, op, of, operands...)
	}
	return m.declared[key]
}

// do adds an instruction to the code, and returns its result.
func (m *module) do(op opcode, resultType id, operands ...word) id {
	return m.define(&m.code, op, resultType, operands...)
}

func (m *module) name(of id, name string) {
	m.names.add(opName, append([]word{of}, literal(name)...)...)
}

func (m *module) bytes() (all []byte) {
	const generator, schema = 0, 0
	start := section{magic, m.version, generator, m.last + 1, schema}
	for _, capability := range slices.Sorted(maps.Keys(m.capabilities)) {
		start.add(opCapability, capability)
	}
	for _, w := range slices.Concat(start, m.extensions, m.head, m.strings, m.names, m.decorations, m.globals, m.code) {
		all = binary.LittleEndian.AppendUint32(all, w)
	}
	return all
}
