package nvrtc

import (
	"strings"

	"github.com/gustgpu/gust/internal/core/failure"
)

// The limits on the source and on each header in memory. NVRTC has none of its
// own: its parser recurses until the stack ends, and the process with it. The limits
// keep it well inside the stack that it is given.
const (
	maxSourceSize      = 32 << 20
	maxNesting         = 1000
	maxStatementTokens = 100_000
)

const byteOrderMark = "\ufeff"

// checkSource refuses text that NVRTC would misread or crash on.
func checkSource(name, text string) error {
	if len(text) > maxSourceSize {
		return failure.Invalidf("%s has %d bytes, and the limit is %d MiB", name, len(text), maxSourceSize>>20)
	}
	if before, _, found := strings.Cut(text, "\x00"); found {
		return failure.Invalidf("%s(%d) has a NUL byte, so it is UTF-16 or not text: save it as UTF-8", name, 1+strings.Count(before, "\n"))
	}
	l := newLexer(text)
	// Directives lie outside the code's structure, so each is measured alone.
	var code, directive gauge
	g := &code
	for token := l.next(); token != ""; token = l.next() {
		switch {
		case token == "\n":
			g = &code
		case token == "#" && g == &code:
			directive, g = gauge{}, &directive
		default:
			g.add(token)
		}
		if g.depth > maxNesting {
			return failure.Invalidf("%s(%d) is nested more than %d brackets deep", name, l.line(), maxNesting)
		}
		if g.tokens > maxStatementTokens {
			return failure.Invalidf("%s(%d) is in a statement of more than %d tokens: split it", name, l.line(), maxStatementTokens)
		}
	}
	return nil
}

// A gauge bounds how deep a parser is. Brackets nest, and so can any token of an
// unfinished statement: !!!x, a = b = c, or a chain of else if.
type gauge struct {
	level
	open     []bracket
	previous string
}

type level struct {
	depth  int // open brackets, angle brackets included
	tokens int // in the unfinished statements
}

type bracket struct {
	level      // just inside the bracket
	list  bool // the bracket starts an initializer, where a comma finishes an element
}

func (g *gauge) add(token string) {
	var inner bracket
	if len(g.open) > 0 {
		inner = g.open[len(g.open)-1]
	}
	if g.previous == ";" || g.previous == "}" || g.previous == "," && inner.list {
		g.depth = inner.depth
		if token != "else" {
			g.tokens = inner.tokens
		}
	}
	g.tokens++
	switch token {
	case "<":
		g.depth++
	case ">":
		g.depth = max(g.depth-1, inner.depth)
	case "(", "[", "{":
		g.depth++
		list := token == "{" && (inner.list || g.previous == "=" || g.previous == "]")
		g.open = append(g.open, bracket{g.level, list})
	case ")", "]", "}":
		if len(g.open) > 0 {
			g.open = g.open[:len(g.open)-1]
			g.depth = inner.depth - 1
			if token == "}" {
				g.tokens = inner.tokens
			}
		}
	}
	g.previous = token
}
