package ptx

// Exports returns the kernels, functions and variables that src defines as
// .visible, which no other module of a link may define too. Like [Signatures] it
// reads nothing but their headers. It stops at a syntax error.
func Exports(src []byte) []string {
	var names []string
	for p := newParser(src); !p.atEnd(); {
		switch {
		case p.at("{"):
			p.skipBraces()
		case !p.accept(".visible"):
			p.advance()
		case p.atVariable():
			for _, v := range p.variables(false) {
				names = append(names, v.Name)
			}
		case p.accept(".entry"), p.accept(".func"):
			p.parameters() // a function's results
			if s, defined := p.signature(); defined {
				names = append(names, s.Name)
			}
		}
	}
	return names
}
