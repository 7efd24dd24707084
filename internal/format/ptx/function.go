package ptx

import (
	"cmp"
	"math"
)

// A Function is a kernel (.entry) or a device function (.func).
type Function struct {
	Name   string
	Line   int
	Kernel bool
	Prototype
	// Body is nil in a declaration.
	Body *Block
}

// A Prototype is what a caller needs to know of a function.
type Prototype struct {
	Results, Params []*Variable
	Directives      []Directive
}

// A Directive follows a function's parameters, as in ".maxntid 128, 1, 1".
type Directive struct {
	Name   string // with the leading dot
	Line   int
	Values []int
}

// A Statement is a [*Block], [*Variable], [*Label] or [*Instruction].
type Statement interface{ statement() }

func (*Block) statement()       {}
func (*Variable) statement()    {}
func (*Label) statement()       {}
func (*Instruction) statement() {}

// A Block is a list of statements in braces, and the scope of their names.
type Block struct{ Statements []Statement }

// A Label names a place in the code, unless Targets or Prototype is set.
type Label struct {
	Name string
	Line int
	// Targets holds the names of a .branchtargets or a .calltargets directive.
	Targets []string
	// Prototype is set by a .callprototype directive.
	Prototype *Prototype
}

// An Instruction is one operation, as in "@%p1 ld.global.f32 %f1, [%rd1+4];".
type Instruction struct {
	Line int
	// Source is its place in the source. If that was inlined, Caller is the
	// outermost call.
	Source, Caller Location
	// Guard is the predicate after the @, if there is one.
	Guard  *Name
	Opcode string
	// Modifiers holds the words after the opcode, types included, with their dots.
	Modifiers []string
	Operands  []Operand
}

// A Location is a place in the source that the PTX was compiled from. It is
// zero where the module has no line information.
type Location struct {
	File         int // a key of [Module.Files]
	Line, Column int
}

func (p *parser) function() *Function {
	p.grow()
	f := &Function{Line: p.tok.line, Kernel: p.advance().text == ".entry"}
	if !f.Kernel {
		f.Results = p.parameters()
	}
	f.Name = p.name()
	f.Params = p.parameters()
	f.Directives = p.directives()
	if p.at("{") {
		p.source, p.caller, p.callers = Location{}, Location{}, map[Location]Location{}
		f.Body = p.block()
	} else if !p.accept(";") && p.tok.kind != tokenDotted {
		p.unexpected("the body of " + f.Name)
	}
	return f
}

func (p *parser) directives() []Directive {
	var directives []Directive
	for {
		d := Directive{Name: p.tok.text, Line: p.tok.line}
		switch d.Name {
		case ".pragma":
			p.advance()
			p.pragma()
			continue
		case ".noreturn", ".explicitcluster", ".blocksareclusters":
			p.advance()
		case ".maxntid", ".reqntid", ".minnctapersm", ".maxnctapersm", ".maxnreg",
			".reqnctapercluster", ".maxclusterrank", ".abi_preserve", ".abi_preserve_control":
			p.advance()
			for more := true; more; more = len(d.Values) < 3 && p.accept(",") {
				d.Values = append(d.Values, p.count("a value of "+d.Name, math.MaxInt32))
			}
		default:
			return directives
		}
		directives = append(directives, d)
	}
}

func (p *parser) block() *Block {
	p.enter()
	defer p.leave()
	b := &Block{}
	p.expect("{")
	for !p.at("}") && !p.atEnd() {
		p.grow()
		switch {
		case p.at("{"):
			b.Statements = append(b.Statements, p.block())
		case p.accept(".loc"):
			p.loc()
		case p.accept(".pragma"):
			p.pragma()
		case p.atVariable():
			for _, v := range p.variables(false) {
				b.Statements = append(b.Statements, v)
			}
		default:
			b.Statements = append(b.Statements, p.labelOrInstruction())
		}
	}
	p.expect("}")
	return b
}

// loc reads a .loc directive. For inlined code the directive names only the nearest call,
// so the outermost call is looked up from that call's earlier directive.
func (p *parser) loc() {
	p.source, p.caller = p.location(), Location{}
	defer func() { p.callers[p.source] = p.caller }()
	for p.accept(",") {
		if p.name() == "inlined_at" {
			call := p.location()
			p.caller = cmp.Or(p.callers[call], call)
			continue
		}
		p.debugName() // of function_name
		if p.accept("+") {
			p.integer()
		}
	}
}

func (p *parser) location() Location {
	return Location{
		File:   p.count("a file number", math.MaxInt32),
		Line:   p.count("a line number", math.MaxInt32),
		Column: p.count("a column", math.MaxInt32),
	}
}

func (p *parser) labelOrInstruction() Statement {
	line := p.tok.line
	var guard *Name
	if p.accept("@") {
		guard = &Name{Negated: p.accept("!"), Text: p.name()}
	}
	if p.tok.kind != tokenName {
		p.unexpected("an instruction")
	}
	word := p.advance().text
	if guard == nil && p.accept(":") {
		return p.label(word, line)
	}
	in := &Instruction{Line: line, Source: p.source, Caller: p.caller, Guard: guard, Opcode: word}
	for p.tok.kind == tokenDotted {
		in.Modifiers = append(in.Modifiers, p.advance().text)
	}
	p.inCall = word == "call"
	in.Operands = p.operands(";")
	return in
}

func (p *parser) label(name string, line int) *Label {
	l := &Label{Name: name, Line: line}
	switch {
	case p.accept(".branchtargets"), p.accept(".calltargets"):
		l.Targets = p.names()
		p.expect(";")
	case p.accept(".callprototype"):
		l.Prototype = &Prototype{Results: p.parameters()}
		p.expect("_")
		l.Prototype.Params = p.parameters()
		l.Prototype.Directives = p.directives()
		p.expect(";")
	}
	return l
}
