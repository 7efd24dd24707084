package ptx

import "math/bits"

// A Variable is a declared register, parameter or object in memory.
type Variable struct {
	Name  string
	Line  int
	Space Space
	Type  Type
	// Vector is 2, 4 or 8 for a vector, and otherwise 1.
	Vector int
	// Dims holds an array's extents, outermost first. An extent that neither
	// the declaration nor an initializer gives is 0.
	Dims []int
	// Size and Align are in bytes. Align is at least the element's size.
	Size, Align int
	// Numbered is set for a declaration name<Count>, which stands for the
	// variables name0 to name(Count-1).
	Numbered bool
	Count    int
	// Pointer is set for a parameter with the .ptr attribute.
	Pointer bool
	// Extern is set for a variable that another module defines, and for an array in
	// shared memory whose size the launch gives.
	Extern bool
	// Init holds the first bytes of the initial value; the rest are zero.
	Init []byte
	// Relocations lists the parts of the initial value that are addresses.
	Relocations []Relocation
}

func (v *Variable) elementSize() int { return v.Type.Size() * v.Vector }

// parameters reads a list in parentheses, if there is one.
func (p *parser) parameters() []*Variable {
	var params []*Variable
	if p.accept("(") {
		p.list(")", func() {
			if !p.at(".param") && !p.at(".reg") {
				p.unexpected("a parameter")
			}
			params = append(params, p.declarator(p.qualifiers()))
		})
	}
	return params
}

// qualifiers reads the part of a declaration that comes before the names.
func (p *parser) qualifiers() Variable {
	v := Variable{Vector: 1}
	for p.tok.kind == tokenDotted {
		p.qualifier(&v)
	}
	switch {
	case v.Space == Generic:
		p.unexpected("a state space")
	case v.Type == 0:
		p.unexpected("a type")
	}
	v.Align = max(v.Align, v.elementSize())
	return v
}

func (p *parser) qualifier(v *Variable) {
	t, isType := TypeNamed(p.tok.text)
	space, isSpace := spaceNamed(p.tok.text)
	switch {
	case isType && v.Type == 0:
		v.Type = t
		p.advance()
	case isSpace && v.Space == Generic:
		v.Space = space
		p.advance()
	case p.at(".v2"), p.at(".v4"), p.at(".v8"):
		v.Vector = int(p.advance().text[2] - '0')
	case p.accept(".align"):
		v.Align = p.alignment()
	case p.accept(".ptr"):
		// The space and the alignment that follow describe the pointee.
		v.Pointer = true
		if _, ok := spaceNamed(p.tok.text); ok {
			p.advance()
		}
		if p.accept(".align") {
			p.alignment()
		}
	case p.accept(".attribute"):
		p.expect("(")
		p.expect(".managed")
		p.expect(")")
	default:
		p.unexpected("a type or a name")
	}
}

func (p *parser) alignment() int {
	n := p.count("an alignment", MaxVariableSize)
	if bits.OnesCount(uint(n)) != 1 {
		p.fail(ErrSyntax, "alignment %d is not a power of two", n)
	}
	return n
}

// declarator reads one name and its extents, and returns v completed with them.
func (p *parser) declarator(v Variable) *Variable {
	p.grow()
	v.Line = p.tok.line
	v.Name = p.name()
	if p.accept("<") {
		v.Numbered, v.Count = true, p.count("a register count", MaxRegisters)
		p.expect(">")
	}
	for p.accept("[") {
		extent := 0
		if len(v.Dims) > 0 || !p.at("]") {
			extent = p.count("an array's length", MaxVariableSize)
		}
		v.Dims = append(v.Dims, extent)
		if len(v.Dims) > MaxNesting {
			p.fail(ErrLimit, "%s has more than %d dimensions", v.Name, MaxNesting)
		}
		p.expect("]")
	}
	v.Size = p.sizeOf(&v, v.Dims)
	return &v
}

// sizeOf returns the size of an array of v's elements with the given extents.
func (p *parser) sizeOf(v *Variable, dims []int) int {
	size := int64(v.elementSize())
	for i := len(dims) - 1; i >= 0; i-- {
		size *= int64(dims[i])
		if size > MaxVariableSize {
			p.fail(ErrLimit, "%s is larger than %d bytes", v.Name, MaxVariableSize)
			return 0
		}
	}
	return int(size)
}

// variables reads a declaration of one or more variables.
func (p *parser) variables(extern bool) []*Variable {
	common := p.qualifiers()
	common.Extern = extern
	var vars []*Variable
	for more := true; more; more = p.accept(",") {
		v := p.declarator(common)
		if p.accept("=") {
			p.initializer(v)
		}
		vars = append(vars, v)
	}
	p.expect(";")
	return vars
}

func (p *parser) atVariable() bool {
	_, ok := spaceNamed(p.tok.text)
	return ok
}
