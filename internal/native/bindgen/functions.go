package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"modernc.org/cc/v4"
)

// A function is one symbol to bind.
type function struct {
	name       string // of the method
	symbol     string
	since      int // 0 if unknown
	deprecated bool
	typ        *cc.FunctionType
}

// boundFunctions returns the declared functions, each named after the macro that picks
// it. A function that is newer than the baseline is followed by its older
// symbols, for callers to fall back on.
func (g *generator) boundFunctions() []function {
	declared := map[string]bool{}
	newest := map[string]int{}
	for _, d := range g.functions {
		declared[d.Name()] = true
		base, version := splitVersion(d.Name())
		newest[base] = max(newest[base], version)
	}
	pickedBy := map[string]string{}
	for _, m := range g.macros {
		for _, token := range m.ReplacementList() {
			if declared[token.SrcStr()] {
				pickedBy[token.SrcStr()] = m.Name.SrcStr()
			}
		}
	}

	history := g.history()
	var list []function
	for _, d := range g.functions {
		f := function{
			name:       g.methodName(cmp.Or(pickedBy[d.Name()], d.Name())),
			symbol:     d.Name(),
			deprecated: d.Type().Attributes() != nil && d.Type().Attributes().IsAttrSet("deprecated"),
			typ:        d.Type().(*cc.FunctionType),
		}
		if g.versions == nil {
			list = append(list, f)
			continue
		}
		// A typedef does not name its symbol, but each new symbol has one new typedef.
		base, version := splitVersion(f.symbol)
		releases := history[base][min(newest[base]-version, len(history[base])):]
		if len(releases) == 0 || len(parameters(releases[0].typ)) != len(parameters(f.typ)) {
			g.errorf("%s: no %s typedef gives its version", f.symbol, g.versions.prefix)
			continue
		}
		f.since = releases[0].since
		list = append(list, f)
		if f.since > g.versions.baseline {
			older := g.olderSymbols(base, version, releases[1:])
			list = append(list, slices.DeleteFunc(older, func(f function) bool { return declared[f.symbol] })...)
		}
	}
	return list
}

// olderSymbols names the releases that came before a version of a function, newest first.
func (g *generator) olderSymbols(base string, version int, releases []function) (list []function) {
	for _, f := range releases {
		version--
		f.symbol = fmt.Sprintf("%s_v%d", base, version)
		f.name = g.methodName(f.symbol)
		if version == 1 {
			f.symbol = base
		}
		list = append(list, f)
	}
	return list
}

// history returns each function's releases, newest first. They have a version and a signature,
// but no name yet.
func (g *generator) history() map[string][]function {
	if g.versions == nil {
		return nil
	}
	history := map[string][]function{}
	for _, t := range g.typedefs {
		name, ok := strings.CutPrefix(t.name, g.versions.prefix)
		base, since := splitVersion(name)
		if ok && base != name {
			history[base] = append(history[base], function{since: since, typ: pointee(t.typ).(*cc.FunctionType)})
		}
	}
	for _, releases := range history {
		slices.SortFunc(releases, func(a, b function) int { return b.since - a.since })
	}
	return history
}
