package ptx

// A Signature is a kernel's name and parameters.
type Signature struct {
	Name   string
	Params []Param
}

// A Param is one parameter of a kernel.
type Param struct {
	Name string
	// Type is the element type if Array is set.
	Type Type
	// Size and Align describe the whole parameter, in bytes.
	Size, Align int
	// Array is set for an array or a vector. Compilers pass structs as arrays of bytes.
	Array bool
	// Pointer is set by the .ptr attribute, which most compilers leave off their pointers.
	Pointer bool
}

// Signatures returns the kernels that src defines, in order. It reads nothing
// but their headers, in linear time, so it works on modules of any size and
// version, whatever instructions they use. An error is an [*Error].
func Signatures(src []byte) ([]Signature, error) {
	p := newParser(src)
	p.version()
	var signatures []Signature
	for !p.atEnd() {
		switch {
		case p.at("{"):
			p.skipBraces()
		case p.accept(".entry"):
			if s, defined := p.signature(); defined {
				signatures = append(signatures, s)
			}
		default:
			p.advance()
		}
	}
	if p.err != nil {
		return nil, p.err
	}
	return signatures, nil
}

// signature reads a kernel's header, and reports whether a body follows it.
func (p *parser) signature() (s Signature, defined bool) {
	s.Name = p.name()
	for _, v := range p.parameters() {
		isArray := len(v.Dims) > 0 || v.Vector > 1
		s.Params = append(s.Params, Param{Name: v.Name, Type: v.Type, Size: v.Size, Align: v.Align, Array: isArray, Pointer: v.Pointer})
	}
	// A declaration need not end in a semicolon, so it also ends where the
	// next one starts.
	for !p.at("{") && !p.at(";") && !p.at(".entry") && !p.at(".func") {
		switch {
		case p.atEnd():
			p.unexpected("the body of " + s.Name)
			return s, false
		case p.accept(".pragma"):
			p.pragma()
		default:
			p.advance()
		}
	}
	return s, p.at("{")
}

// pragma steps over the strings of a .pragma, which only advise an optimizer.
func (p *parser) pragma() {
	p.list(";", func() { p.quoted() })
}

func (p *parser) quoted() string {
	if p.tok.kind != tokenString {
		p.unexpected("a string")
		return ""
	}
	text := p.advance().text
	return text[1 : len(text)-1]
}
