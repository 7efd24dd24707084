package main

import (
	"fmt"
	"slices"
	"strings"

	"modernc.org/cc/v4"
)

func (g *generator) writeMethods(list []function) {
	f := &g.symbolsFile
	f.printf("// A symbol is an index into symbols.\ntype symbol int\n\nconst (")
	for i, fn := range list {
		g.declare("Lib."+fn.name, fn.symbol)
		g.writeMethod(method{fn, g.classify(fn)})
		if i == 0 {
			f.printf("sym%s symbol = iota", fn.name)
		} else {
			f.printf("sym%s", fn.name)
		}
	}
	f.printf(")\n\nvar symbols = []ffi.Symbol{")
	for _, fn := range list {
		if fn.since == 0 {
			f.printf("sym%s: {Name: %q},", fn.name, fn.symbol)
		} else {
			f.printf("sym%s: {Name: %q, Since: %d},", fn.name, fn.symbol, fn.since)
		}
	}
	f.printf("}")
}

type method struct {
	function
	params []parameter
}

// each joins what format gives for the parameters in the given roles.
func (m method) each(format func(parameter) string, roles ...role) string {
	var b strings.Builder
	for _, p := range m.params {
		if slices.Contains(roles, p.role) {
			b.WriteString(format(p) + ", ")
		}
	}
	return b.String()
}

// declarations lists names with types, giving a run of one type only once.
func (m method) declarations(roles ...role) string {
	params := slices.DeleteFunc(slices.Clone(m.params), func(p parameter) bool { return !slices.Contains(roles, p.role) })
	var b strings.Builder
	for i, p := range params {
		if i+1 < len(params) && params[i+1].typ == p.typ {
			fmt.Fprintf(&b, "%s, ", p.name)
		} else {
			fmt.Fprintf(&b, "%s %s, ", p.name, p.typ)
		}
	}
	return b.String()
}

func typeOf(p parameter) string { return p.typ }
func nameOf(p parameter) string { return p.name }

func (g *generator) writeMethod(m method) {
	f := &g.methodsFile
	if g.versions != nil && m.since > g.versions.baseline {
		f.printf("// %s calls %s, which needs %s %d.%d.", m.name, m.symbol, g.product, m.since/1000, m.since%1000/10)
	} else {
		f.printf("// %s calls %s.", m.name, m.symbol)
	}
	g.writeNote(f, m.name)
	if m.deprecated {
		f.printf("//\n// Deprecated: The C function is deprecated.")
	}

	results, call := "error", "call"
	named := m.declarations(result, textResult)
	if named != "" {
		results = "(" + named + "err error)"
	}
	if g.needsGeneralCall(m) {
		call = "callGeneral"
	}
	returned, _ := g.typeName(m.typ.Result())
	switch {
	case m.typ.IsVariadic():
		g.errorf("%s: it is variadic", m.symbol)
	case g.statusParameter != "" && returned != "Error":
		// Such a function's callback is not for Go: it would need a general call.
		results, call = "("+g.resultType(m)+", error)", "callInteger"
		if g.reportsStatus(m.typ) {
			call = "callCreate"
		} else if m.typ.Result().Kind() == cc.Void {
			results, call = "error", "callVoid"
		}
	case isText(m.typ.Result()) && results == "error" && call == "call" && !g.seam:
		results, call = "(string, error)", "callText"
	case g.status == "" && m.typ.Result().Kind() == cc.Void:
		call = "callVoid"
	case returned != "Error" && cc.IsIntegerType(m.typ.Result()) && results == "error" && call == "call" && !g.seam:
		results, call = "("+g.goType(m.typ.Result(), m.symbol)+", error)", "callInteger"
	case returned != "Error":
		g.errorf("%s: it returns %s", m.symbol, m.typ.Result())
	}

	f.printf("func (l *Lib) %s(%s) %s {", m.name, m.declarations(input, text), results)
	if g.seam {
		g.writeSeam(m)
	}
	g.calls[call] = true
	g.writeCall(m, call)
	f.printf("}\n")
}

// resultType returns the Go type of what a function returns. An address is a word.
func (g *generator) resultType(m method) string {
	t := m.typ.Result()
	if t.Kind() != cc.Void && !isAddress(t) {
		return g.goType(t, m.symbol)
	}
	return "uintptr"
}

func (g *generator) reportsStatus(t *cc.FunctionType) bool {
	all := parameters(t)
	return g.statusParameter != "" && len(all) > 0 && all[len(all)-1].Name() == g.statusParameter
}

func (g *generator) needsGeneralCall(m method) bool {
	return slices.ContainsFunc(parameters(m.typ), func(p *cc.Parameter) bool {
		t := p.Type()
		return isRecord(t) || isCallback(t) || t.Kind() == cc.Float || t.Kind() == cc.Double
	})
}

func (g *generator) writeSeam(m method) {
	args := m.each(func(p parameter) string {
		if p.borrowed {
			return "ffi.Borrow(" + p.name + ")"
		}
		return p.name
	}, input, text)
	f := &g.methodsFile
	f.printf("if impl, ok := l.impl.(interface {\n%s(Context, %s) (%serror)\n}); ok {",
		m.name, m.each(typeOf, input, text), m.each(typeOf, result, textResult))
	f.printf("return impl.%s(l.context, %s)\n}", m.name, args)
}

// zeroResults has the zero value to return with an error, for the calls that return C's result.
var zeroResults = map[string]string{"callText": `"", `, "callInteger": "0, ", "callCreate": "0, "}

func (g *generator) writeCall(m method, via string) {
	f := &g.methodsFile
	results := m.each(nameOf, result, textResult)
	for _, p := range m.params {
		switch p.role {
		case text:
			f.printf("%sC, err := ffi.CString(%q, %[1]s)", p.name, m.symbol+": "+p.name)
			if zero, ok := zeroResults[via]; ok {
				results = zero
			}
			f.printf("if err != nil {\nreturn %serr\n}", results)
		case textResult:
			f.printf("var %sC *byte", p.name)
		}
	}
	call := fmt.Sprintf("l.%s(sym%s, %s)", via, m.name, m.each(argument, input, text, result, textResult))
	returned := m.each(func(p parameter) string {
		if p.role == textResult {
			return "ffi.GoString(" + p.name + "C)"
		}
		return p.name
	}, result, textResult)
	switch {
	case via == "callInteger" || via == "callCreate":
		f.printf("value, err := %s\nreturn %s(value), err", call, g.resultType(m))
	case returned == "":
		f.printf("return %s", call)
	default:
		f.printf("err = %s\nreturn %serr", call, returned)
	}
}

// argument returns the expression that passes p to C.
func argument(p parameter) string {
	format := "ffi.Int(%s)"
	switch {
	case p.role == text:
		format = "ffi.Ptr(%sC)"
	case p.role == textResult:
		format = "ffi.Ptr(&%sC)"
	case p.role == result:
		format = "ffi.Ptr(&%s)"
	case p.isPointer():
		format = "ffi.Ptr(%s)"
	case p.record:
		format = "ffi.Struct(%s)"
	case p.typ == "unsafe.Pointer":
		format = "ffi.Pointer(%s)"
	case p.typ == "float32":
		format = "ffi.Float32(%s)"
	case p.typ == "float64":
		format = "ffi.Float64(%s)"
	}
	return fmt.Sprintf(format, p.name)
}
