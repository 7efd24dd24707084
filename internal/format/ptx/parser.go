package ptx

import (
	"fmt"
	"strconv"
	"strings"
)

// A parser is a cursor over tokens. After its first error it sees only the end
// of the text, so every loop ends and no caller has to check for errors.
type parser struct {
	lexer lexer
	tok   token
	err   error

	depth       int      // of whatever nests: blocks, expressions, initializers
	nodes       int      // in the tree so far
	initialized int      // bytes of initial values so far
	source      Location // from the function's latest .loc
	caller      Location
	callers     map[Location]Location // the outermost call of each location seen so far in the function
	inCall      bool                  // parentheses hold a list, not an expression
}

func newParser(src []byte) *parser {
	p := &parser{lexer: newLexer(src)}
	p.tok = p.lexer.next()
	return p
}

func (p *parser) fail(kind error, format string, args ...any) {
	if p.err == nil {
		p.err = &Error{Line: p.tok.line, Kind: kind, Detail: fmt.Sprintf(format, args...)}
	}
	p.lexer.rest = ""
	p.tok = token{kind: tokenEnd, line: p.tok.line}
}

func (p *parser) unexpected(wanted string) {
	p.fail(ErrSyntax, "expected %s, found %v", wanted, p.tok)
}

// advance returns the current token and moves to the next.
func (p *parser) advance() token {
	t := p.tok
	p.tok = p.lexer.next()
	if p.tok.kind == tokenUnended {
		p.fail(ErrSyntax, "%v is never closed", p.tok)
	}
	return t
}

// peek returns the token after the current one.
func (p *parser) peek() token {
	ahead := p.lexer
	return ahead.next()
}

func (p *parser) at(text string) bool { return p.tok.text == text }

func (p *parser) atEnd() bool { return p.tok.kind == tokenEnd }

func (p *parser) accept(text string) bool {
	if !p.at(text) {
		return false
	}
	p.advance()
	return true
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.unexpected(strconv.Quote(text))
	}
}

func (p *parser) name() string {
	if p.tok.kind != tokenName {
		p.unexpected("a name")
	}
	return p.advance().text
}

// count reads an integer literal from 0 to limit.
func (p *parser) count(what string, limit int) int {
	n, ok := parseInteger(p.tok.text)
	switch {
	case !ok:
		p.unexpected(what)
	case n > uint64(limit):
		p.fail(ErrLimit, "%s is %d, and at most %d is allowed", what, n, limit)
	default:
		p.advance()
		return int(n)
	}
	return 0
}

// list reads items separated by commas, up to and including the closing token.
func (p *parser) list(closing string, item func()) {
	for more := !p.at(closing); more; more = p.accept(",") {
		item()
	}
	p.expect(closing)
}

// grow counts one more node of the tree.
func (p *parser) grow() {
	p.nodes++
	if p.nodes > MaxNodes {
		p.fail(ErrLimit, "the module has more than %d statements, operands and variables", MaxNodes)
	}
}

// enter counts one level of nesting until leave is called.
func (p *parser) enter() {
	p.depth++
	if p.depth > MaxNesting {
		p.fail(ErrLimit, "nesting is deeper than %d levels", MaxNesting)
	}
}

func (p *parser) leave() { p.depth-- }

// skipBraces steps over a group in braces and all that it holds.
func (p *parser) skipBraces() {
	p.expect("{")
	for depth := 1; depth > 0; p.advance() {
		switch {
		case p.at("{"):
			depth++
		case p.at("}"):
			depth--
		case p.atEnd():
			p.unexpected(`"}"`)
			return
		}
	}
}

// A Version is a version of the PTX language.
type Version struct{ Major, Minor int }

func (v Version) String() string { return fmt.Sprintf("%d.%d", v.Major, v.Minor) }

// version reads the directive that every module starts with.
func (p *parser) version() Version {
	if !p.accept(".version") {
		p.fail(ErrNotPTX, "expected a .version directive, found %v", p.tok)
	}
	before, after, _ := strings.Cut(p.tok.text, ".")
	major, errMajor := strconv.Atoi(before)
	minor, errMinor := strconv.Atoi(after)
	if errMajor != nil || errMinor != nil {
		p.unexpected("a version such as 8.0")
	}
	p.advance()
	return Version{major, minor}
}

func parseInteger(text string) (uint64, bool) {
	n, err := strconv.ParseUint(strings.TrimSuffix(text, "U"), 0, 64)
	return n, err == nil
}
