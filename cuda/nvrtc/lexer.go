package nvrtc

import "strings"

// lexer splits C++ into preprocessing tokens, closely enough to tell code from
// comments and literals. Most operators come out as single characters.
type lexer struct {
	text string
	pos  int
}

func newLexer(text string) *lexer {
	return &lexer{text: splice(strings.TrimPrefix(text, byteOrderMark))}
}

// splice joins the lines that end in a backslash, and ends every line with \n.
// Blank lines make up for the joined ones, so that later lines keep their numbers.
func splice(text string) string {
	if strings.Contains(text, "\r") {
		text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	}
	if !strings.Contains(text, "\\\n") {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	owed := 0
	for line := range strings.Lines(text) {
		line, joined := strings.CutSuffix(line, "\\\n")
		out.WriteString(line)
		owed++
		if !joined {
			out.WriteString(strings.Repeat("\n", owed-1))
			owed = 0
		}
	}
	return out.String()
}

func (l *lexer) line() int { return 1 + strings.Count(l.text[:l.pos], "\n") }

// next returns the next token, "\n" at the end of a line, and "" at the end.
func (l *lexer) next() string {
	l.skipSpace()
	start := l.pos
	if start == len(l.text) {
		return ""
	}
	l.pos++
	c := l.text[start]
	switch {
	case c == '"' || c == '\'':
		l.skipLiteral(c)
	case isWordByte(c):
		number := '0' <= c && c <= '9'
		for l.pos < len(l.text) && (isWordByte(l.text[l.pos]) || number && l.text[l.pos] == '\'') {
			l.pos++
		}
		switch l.text[start:l.pos] {
		case "R", "LR", "uR", "UR", "u8R":
			l.skipRawString()
		}
	case c == '%' && l.accept(":"):
		return "#"
	case c == '<':
		_ = l.accept("<") || l.accept("=")
	}
	return l.text[start:l.pos]
}

// headerName reads a name in quotes or angle brackets, if one is next.
func (l *lexer) headerName() (name string, ok bool) {
	l.skipSpace()
	rest := l.text[l.pos:]
	closers := "\"\n"
	if strings.HasPrefix(rest, "<") {
		closers = ">\n"
	} else if !strings.HasPrefix(rest, `"`) {
		return "", false
	}
	end := 1 + strings.IndexAny(rest[1:], closers)
	if end == 0 || rest[end] == '\n' {
		return "", false
	}
	l.pos += end + 1
	return rest[1:end], true
}

func isWordByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '_' || c == '$' || c >= 0x80
}

func (l *lexer) accept(s string) bool {
	ok := strings.HasPrefix(l.text[l.pos:], s)
	if ok {
		l.pos += len(s)
	}
	return ok
}

// skipTo stops before s, or at the end.
func (l *lexer) skipTo(s string) {
	before, _, _ := strings.Cut(l.text[l.pos:], s)
	l.pos += len(before)
}

func (l *lexer) skipSpace() {
	for l.pos < len(l.text) {
		c := l.text[l.pos]
		switch {
		case c == ' ' || c == '\t' || c == '\f' || c == '\v':
			l.pos++
		case c == '/' && l.accept("//"):
			l.skipTo("\n")
		case c == '/' && l.accept("/*"):
			l.skipTo("*/")
			l.accept("*/")
		default:
			return
		}
	}
}

// skipLiteral gives up at the end of the line, because an apostrophe in the
// prose of an #error or an #if 0 opens nothing.
func (l *lexer) skipLiteral(quote byte) {
	for l.pos < len(l.text) && l.text[l.pos] != '\n' {
		c := l.text[l.pos]
		l.pos++
		if c == quote {
			return
		}
		if c == '\\' && l.pos < len(l.text) {
			l.pos++
		}
	}
}

func (l *lexer) skipRawString() {
	const maxDelimiter = 16
	head := l.text[l.pos:min(len(l.text), l.pos+len(`"(`)+maxDelimiter)]
	if opening, _, ok := strings.Cut(head, "("); ok && strings.HasPrefix(opening, `"`) {
		closing := ")" + opening[1:] + `"`
		l.pos += len(opening) + 1
		l.skipTo(closing)
		l.accept(closing)
	}
}
