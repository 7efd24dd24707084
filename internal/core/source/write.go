package source

import (
	"go/token"
	"slices"
)

// [Digests] has an entry for each use of a name that may change a variable, under the name with one of
// these prefixes. It goes by the tokens around the name, as types are not known at run time.
const (
	Assigned  = "=" // it, or a part of it, is assigned to
	Addressed = "&" // its address is taken, it is sliced, or a method of it is called
	Copied    = "(" // it is used as a whole, which matters if it is a slice or a pointer
)

// noteWrites notes the uses in a declaration that may change a package's variable.
func (d *digester) noteWrites(code tokens) {
	local := code.localNames()
	for i, l := range code {
		if l.kind != token.IDENT || local[l.text] || code.at(i-1).kind == token.PERIOD {
			continue
		}
		if prefix := code.useAt(i); prefix != "" {
			d.digests[prefix+l.text] = append(d.digests[prefix+l.text], 0)
		}
	}
}

// localNames returns the names that a declaration has in its signature, or declares in any scope.
func (t tokens) localNames() map[string]bool {
	local := make(map[string]bool)
	inSignature := t.at(0).kind == token.FUNC
	for i, l := range t {
		switch l.kind {
		case token.LBRACE:
			inSignature = false
		case token.IDENT:
			if inSignature {
				local[l.text] = true
			}
		case token.VAR, token.CONST:
			for _, name := range t[min(i+1, len(t)-1):].names() {
				local[name] = true
			}
		case token.DEFINE:
			for n := i - 1; t.at(n).kind == token.IDENT || t.at(n).kind == token.COMMA; n-- {
				local[t[n].text] = true
			}
		}
	}
	return local
}

// useAt returns the prefix for the use of the name at i, or "" if it only reads.
func (t tokens) useAt(i int) string {
	end, sliced := t.operandEnd(i)
	before, after := t.at(i-1).kind, t.at(end).kind
	switch {
	case after == token.INC || after == token.DEC || after >= token.ADD_ASSIGN && after <= token.AND_NOT_ASSIGN || t.assignsFrom(end):
		return Assigned
	case sliced || before == token.AND && !endsOperand(t.at(i-2).kind) || after == token.LPAREN && t.at(end-2).kind == token.PERIOD:
		return Addressed
	case end > i+1 || before == token.RANGE || before == token.LPAREN && slices.Contains([]string{"len", "cap"}, t.at(i-2).text):
		return ""
	case after == token.COMMA || after == token.SEMICOLON || closes(after):
		return Copied
	}
	return ""
}

func endsOperand(kind token.Token) bool { return kind.IsLiteral() || closes(kind) }

// operandEnd skips the indices and the selectors after the name at i, and reports whether one of them slices.
func (t tokens) operandEnd(i int) (end int, sliced bool) {
	depth := 0
	for end = i + 1; end < len(t); end++ {
		switch kind := t[end].kind; {
		case kind == token.LBRACK:
			depth++
		case depth > 0 && kind == token.RBRACK:
			depth--
		case depth > 0:
			sliced = sliced || depth == 1 && kind == token.COLON
		case kind == token.PERIOD:
			end++
		default:
			return end, sliced
		}
	}
	return len(t), sliced
}

// maxTargets bounds the search for the end of an assignment's left side, which long lists would make slow.
const maxTargets = 8

// assignsFrom reports whether the tokens from i are the rest of an assignment's left side.
func (t tokens) assignsFrom(i int) bool {
	for n := 0; n < maxTargets && t.at(i).kind == token.COMMA && t.at(i+1).kind == token.IDENT; n++ {
		i, _ = t.operandEnd(i + 1)
	}
	return t.at(i).kind == token.ASSIGN
}
