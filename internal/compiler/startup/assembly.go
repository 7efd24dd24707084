package startup

import (
	"go/token"
	"regexp"
	"slices"
	"strings"
)

var (
	// ownName matches a name of the package's in an operand.
	ownName = regexp.MustCompile(`(?:^|[^\pL\pN_])·([\pL\pN_]+)[^,]*\(SB\)`)
	// baseRegister matches the first register of an operand in memory, and plainRegister an operand that is a register.
	baseRegister  = regexp.MustCompile(`\(([A-Za-z_]\w*)\)`)
	plainRegister = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	// noStore matches the instructions that only read their last operand, although it is in memory.
	noStore = regexp.MustCompile(`^(CMP[BWLQ]?|TEST[BWLQ]|PREFETCH\w*|PRFM|V?U?COMIS[SD])$`)
)

// noteAssembly finds what assembly stores to or calls.
func (h *home) noteAssembly(path string, text []byte, m mention) {
	addresses := make(registers)
	for i, line := range strings.Split(string(text), "\n") {
		line, _, _ = strings.Cut(line, "//")
		for instruction := range strings.SplitSeq(strings.TrimRight(line, "\\ \t\r"), ";") {
			m.at = token.Position{Filename: path, Line: i + 1}
			for _, name := range addresses.step(instruction) {
				h.hidden[name] = append(h.hidden[name], m)
			}
		}
	}
}

// registers has the variables that each register may point into, in the order of the text.
type registers map[string][]string

// step follows one instruction, and returns the names that it stores to or calls.
func (r registers) step(instruction string) (changed []string) {
	words := strings.Fields(instruction)
	if len(words) > 0 && strings.HasSuffix(words[0], ":") { // a label
		words = words[1:]
	}
	if len(words) < 2 {
		return nil
	}
	opcode, operands := words[0], strings.Split(strings.Join(words[1:], ""), ",")
	last := len(operands) - 1
	switch {
	case opcode == "TEXT":
		clear(r)
	case opcode == "DATA":
		return r.within(operands[0])
	case opcode == "CALL" || opcode == "JMP":
		return r.within(operands[last])
	case last == 0 || noStore.MatchString(opcode):
	case plainRegister.MatchString(operands[last]):
		r.assign(opcode, operands[:last], operands[last])
	case !strings.HasPrefix(operands[last], "(") || strings.HasSuffix(operands[last], ")"):
		// An address that is itself stored may be written through later.
		return slices.Concat(r.within(operands[last]), r.addressesIn(opcode, operands[:last]))
	}
	return nil
}

func (r registers) assign(opcode string, sources []string, to string) {
	names := r.addressesIn(opcode, sources)
	replaces := len(sources) > 1 || strings.HasPrefix(opcode, "MOV") || strings.HasPrefix(opcode, "LEA")
	if !replaces {
		names = append(names, r[to]...)
	}
	slices.Sort(names)
	r[to] = slices.Compact(names)
}

// addressesIn returns the variables whose addresses the values of some operands may be made from.
func (r registers) addressesIn(opcode string, operands []string) (names []string) {
	for _, operand := range operands {
		if strings.HasPrefix(opcode, "LEA") || strings.HasPrefix(operand, "$") {
			names = append(names, r.within(operand)...)
		} else {
			names = append(names, r[operand]...)
		}
	}
	return names
}

// within returns the variables that an operand in memory may be a part of.
func (r registers) within(operand string) []string {
	if match := ownName.FindStringSubmatch(operand); match != nil {
		return match[1:]
	}
	if match := baseRegister.FindStringSubmatch(operand); match != nil {
		return r[match[1]]
	}
	return nil
}
