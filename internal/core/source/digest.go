package source

import (
	"fmt"
	"go/scanner"
	"go/token"
	"hash/fnv"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Digests returns a digest of each declaration at the top level of a Go file, by its name. A method's
// name is "Type.Method", and several functions can have the name init. Layout and comments make no
// difference, except for gust's directives. It also has entries for uses; see [Assigned].
//
// Generated files store these digests, so the way in which they are computed is part of their format.
func Digests(text []byte) map[string][]uint64 {
	d := &digester{digests: make(map[string][]uint64), imports: make(map[string]string)}
	for _, declaration := range tokensOf(text).split() {
		switch code := declaration.code(); code.at(0).kind {
		case token.FUNC:
			d.add(functionName(code), declaration)
			d.noteWrites(code)
		case token.IMPORT:
			d.noteImports(code.specs())
		case token.TYPE:
			for _, spec := range code.specs() {
				d.add(spec[0].text, spec)
			}
		case token.VAR:
			for _, spec := range code.specs() {
				for _, name := range spec.names() {
					d.add(name, spec)
				}
				d.noteWrites(spec[2*len(spec.names())-1:])
			}
		case token.CONST:
			d.addConstants(code.specs())
		}
	}
	return d.digests
}

// A lexeme is a token with its text.
type lexeme struct {
	kind token.Token
	text string
}

type tokens []lexeme

func closes(kind token.Token) bool {
	return kind == token.RPAREN || kind == token.RBRACE || kind == token.RBRACK
}

func tokensOf(text []byte) (list tokens) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(text)), text, nil, scanner.ScanComments)
	for {
		_, kind, literal := s.Scan()
		switch last := list.at(len(list) - 1).kind; {
		case kind == token.EOF:
			return list
		case kind == token.COMMENT && !strings.HasPrefix(literal, "//gust:"):
			continue
		case kind == token.COMMENT:
			literal = strings.Join(strings.Fields(literal), " ")
		case literal == "" || kind == token.SEMICOLON:
			literal = kind.String()
			// Breaking a line before a closing bracket adds a separator.
			if closes(kind) && (last == token.SEMICOLON || last == token.COMMA) {
				list = list[:len(list)-1]
			}
		}
		list = append(list, lexeme{kind, literal})
	}
}

// at returns token i, or an illegal token if there is none.
func (t tokens) at(i int) lexeme {
	if i < 0 || i >= len(t) {
		return lexeme{}
	}
	return t[i]
}

// split cuts t at the semicolons that are in no brackets. No part is empty.
func (t tokens) split() (parts []tokens) {
	depth, start := 0, 0
	for i, l := range t {
		switch {
		case l.kind == token.LPAREN || l.kind == token.LBRACE || l.kind == token.LBRACK:
			depth++
		case closes(l.kind):
			depth--
		case l.kind == token.SEMICOLON && depth == 0:
			parts, start = append(parts, t[start:i]), i+1
		}
	}
	return slices.DeleteFunc(append(parts, t[start:]), func(part tokens) bool { return len(part) == 0 })
}

// code returns a declaration without the directives before it.
func (t tokens) code() tokens {
	for t.at(0).kind == token.COMMENT {
		t = t[1:]
	}
	return t
}

// specs returns the parts of an import, type, var or const declaration.
func (t tokens) specs() []tokens {
	if t.at(1).kind == token.LPAREN && len(t) > 2 {
		return t[2 : len(t)-1].split()
	}
	return t[1:].split()
}

// names returns the list of names that starts a spec.
func (t tokens) names() []string {
	names := []string{t[0].text}
	for i := 1; t.at(i).kind == token.COMMA && i+1 < len(t); i += 2 {
		names = append(names, t[i+1].text)
	}
	return names
}

func functionName(t tokens) string {
	if t.at(1).kind != token.LPAREN {
		return t.at(1).text
	}
	// The receiver's type is the last name before its type parameters or the end of the parentheses.
	i, receiver := 1, ""
	for ; i < len(t) && t[i].kind != token.LBRACK && t[i].kind != token.RPAREN; i++ {
		if t[i].kind == token.IDENT {
			receiver = t[i].text
		}
	}
	for i < len(t) && t[i].kind != token.RPAREN {
		i++
	}
	for t.at(i).kind == token.RPAREN {
		i++
	}
	return receiver + "." + t.at(i).text
}

type digester struct {
	digests map[string][]uint64
	imports map[string]string // the file's, by name
}

// usualName finds the name that a package has by convention in its path.
var usualName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\w+)(?:[./]v\d+)?$`) })

func (d *digester) noteImports(specs []tokens) {
	for _, spec := range specs {
		path, _ := strconv.Unquote(spec[len(spec)-1].text) // a file with a syntax error is in no program
		if len(spec) > 1 {
			d.imports[spec[0].text] = path
		} else if match := usualName().FindStringSubmatch(path); match != nil {
			d.imports[match[1]] = path
		}
	}
}

// addConstants gives each constant the expression that it repeats, and its value of iota if that
// matters. The other constants of its group can then change.
func (d *digester) addConstants(specs []tokens) {
	var values tokens
	for i, spec := range specs {
		names := spec.names()
		if own := spec[2*len(names)-1:]; len(own) > 0 {
			values = own
		}
		if !slices.Contains(values, lexeme{token.IDENT, "iota"}) {
			i = 0
		}
		for column, name := range names {
			d.add(name, append(tokens{{token.INT, fmt.Sprint(i, column)}}, values...))
		}
	}
}

func (d *digester) add(name string, declaration tokens) {
	hash := fnv.New64a()
	for i, l := range declaration {
		text := l.text
		// The same words mean something else once the file imports another package under that name.
		if declaration.at(i+1).kind == token.PERIOD && declaration.at(i-1).kind != token.PERIOD {
			text += d.imports[text]
		}
		_, _ = io.WriteString(hash, text+"\x00") // it cannot fail
	}
	d.digests[name] = append(d.digests[name], hash.Sum64())
}
