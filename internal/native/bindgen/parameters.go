package main

import (
	"regexp"
	"slices"
	"strings"

	"modernc.org/cc/v4"
)

// A role is how a parameter crosses between Go and C.
type role int

const (
	input      role = iota // passed as it is
	text                   // a string, copied and terminated
	result                 // a variable of the method's, which it returns
	textResult             // a result that is copied into a string
)

type parameter struct {
	name, typ string // in Go
	role      role
	record    bool // passed by value
	borrowed  bool // see library.borrowed
}

var (
	countName  = regexp.MustCompile(`^p?(n|[nN]um|nb)[A-Z]|[cC]ount$`)
	pluralName = regexp.MustCompile(`(s|Array|List)(_out)?$`)
	singular   = regexp.MustCompile(`(?i)(flags|status|ss|^p?h?array|mappedArray|levelArray|planeArray)(_out)?$`)
)

func parameters(t *cc.FunctionType) []*cc.Parameter {
	list := t.Parameters()
	if len(list) == 1 && list[0].Type().Kind() == cc.Void {
		return nil
	}
	return list
}

// classify decides the role and the Go type of each of f's parameters.
func (g *generator) classify(f function) []parameter {
	base, _ := splitVersion(f.symbol)
	all := parameters(f.typ)
	if g.reportsStatus(f.typ) {
		all = all[:len(all)-1]
	}
	list := make([]parameter, len(all))
	for i, c := range all {
		where, t := base+"."+c.Name(), c.Type()
		p := parameter{name: g.parameterName(c.Name()), role: g.role(where, c, all), record: isRecord(t)}
		if p.role == result {
			t = pointee(t)
		}
		if p.role == text || p.role == textResult {
			p.typ = "string"
		} else if typ, ok := g.override(where); ok {
			p.typ = typ
		} else {
			p.typ = g.goType(t, where)
		}
		p.borrowed = p.isPointer() && g.matches(g.borrowed, where)
		if slices.ContainsFunc(list, func(other parameter) bool { return other.name == p.name }) {
			g.errorf("%s: two parameters are named %s: rename one", base, p.name)
		}
		list[i] = p
	}
	return list
}

func (p parameter) isPointer() bool { return p.role == input && strings.HasPrefix(p.typ, "*") }

func (g *generator) role(where string, c *cc.Parameter, all []*cc.Parameter) role {
	t := c.Type()
	to := pointee(t)
	switch {
	case isText(t):
		return text
	case to == nil, isHandle(t), isCallback(t), to.Kind() == cc.Void:
		return input
	case isConst(to) && !isAddress(to):
		// The parser does not tell "const T **" from "T *const *".
		return input
	}
	isResult, isPointer := g.matches(g.results, where), g.matches(g.pointers, where)
	why := suspicious(c, all)
	switch {
	case isResult && isPointer:
		g.errorf("%s: it is in both results and pointers", where)
	case isPointer:
		return input
	case !isResult && why != "":
		g.errorf("%s: %s, so list it in results or in pointers", where, why)
	}
	if isText(to) {
		return textResult
	}
	return result
}

// isAddress reports whether t is a pointer other than a handle.
func isAddress(t cc.Type) bool { return pointee(t) != nil && !isHandle(t) }

// suspicious says why a mutable pointer may be more than an out-parameter, or
// returns "". Taking an array for one would let C write past a Go variable.
func suspicious(c *cc.Parameter, all []*cc.Parameter) string {
	to := pointee(c.Type())
	beside := func(is func(*cc.Parameter) bool) bool {
		return slices.ContainsFunc(all, func(p *cc.Parameter) bool { return p != c && is(p) })
	}
	switch {
	case to.Size() == 1:
		return "it may be a buffer"
	case isRecord(to):
		return "the caller may have to fill it"
	case isAddress(to), pluralName.MatchString(c.Name()) && !singular.MatchString(c.Name()):
		return "it may be an array"
	case beside(func(p *cc.Parameter) bool { return countName.MatchString(p.Name()) }):
		return "it is beside a count"
	case countName.MatchString(c.Name()) || c.Name() == "size":
		if beside(func(p *cc.Parameter) bool { return isAddress(p.Type()) }) {
			return "it may be a capacity"
		}
	}
	return ""
}
