package ptx

// An Operand is a [Name], [Constant], [Address], [Vector], [List] or [Pair].
type Operand interface{ operand() }

func (Name) operand()     {}
func (Constant) operand() {}
func (Address) operand()  {}
func (Vector) operand()   {}
func (List) operand()     {}
func (Pair) operand()     {}

// A Name refers to a register, a variable, a label or a function. The sink,
// which discards a result, is the name "_".
type Name struct {
	Text string
	// Component is the ".x" of "%tid.x", or empty.
	Component string
	// Negated is set for a predicate with a "!" before it.
	Negated bool
	// Offset is the 8 of "table+8".
	Offset int64
}

// An Address is an operand in brackets.
type Address struct {
	// Base names a register or a variable. It is empty in an absolute address.
	Base   string
	Offset int64
	// Rest holds what follows the base in a texture, surface or tensor address.
	Rest []Operand
}

// A Vector is a list of operands in braces.
type Vector []Operand

// A List is a call's results or arguments, in parentheses.
type List []Operand

// A Pair is two destinations with a "|" between them.
type Pair struct{ First, Second Operand }

func (p *parser) operands(closing string) []Operand {
	p.enter()
	defer p.leave()
	var operands []Operand
	p.list(closing, func() {
		o := p.operand()
		if p.accept("|") {
			o = Pair{o, p.operand()}
		}
		operands = append(operands, o)
	})
	return operands
}

func (p *parser) operand() Operand {
	p.grow()
	switch {
	case p.accept("{"):
		return Vector(p.operands("}"))
	case p.accept("["):
		return p.address()
	case p.at("(") && p.inCall:
		p.advance()
		return List(p.operands(")"))
	case p.atName(), p.at("!") && p.peek().kind == tokenName:
		n := Name{Negated: p.accept("!"), Text: p.name()}
		if p.tok.kind == tokenDotted {
			n.Component = p.advance().text
		}
		n.Offset = p.offset()
		return n
	}
	return p.expression()
}

func (p *parser) address() Address {
	var a Address
	if p.atName() {
		a.Base, a.Offset = p.name(), p.offset()
	} else {
		a.Offset = p.integer()
	}
	if p.accept(",") {
		a.Rest = p.operands("]")
	} else {
		p.expect("]")
	}
	return a
}

// offset reads what is added to or subtracted from a name, if anything.
func (p *parser) offset() int64 {
	if p.at("+") || p.at("-") {
		return p.integer()
	}
	return 0
}

func (p *parser) atName() bool { return p.tok.kind == tokenName && !p.at(warpSizeName) }
