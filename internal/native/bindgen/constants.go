package main

import (
	"math"
	"strings"

	"modernc.org/cc/v4"
)

func integer(v cc.Value) (int64, bool) {
	switch v := v.(type) {
	case cc.Int64Value:
		return int64(v), true
	case cc.UInt64Value:
		return int64(v), true
	}
	return 0, false
}

// writeConstants declares the enums and the integer macros. An enum that no
// signature or field names holds flags for a plain integer, and so its
// constants are untyped.
func (g *generator) writeConstants() {
	enumerators := map[string]bool{}
	for _, t := range g.typedefs {
		enum, isEnum := t.typ.(*cc.EnumType)
		_, named := g.typeNames[t.name]
		if !isEnum || !named || t.target != "" {
			continue
		}
		for _, e := range enum.Enumerators() {
			enumerators[e.Token.SrcStr()] = true
		}
		if t.name == g.status {
			g.writeErrors(constantsOf(enum))
		} else {
			g.writeEnum(t.name, enum)
		}
	}

	var body file
	var failures []constant
	for _, m := range g.macros {
		name, first := m.Name.SrcStr(), m.ReplacementList()[0].SrcStr()
		if g.trimPrefix(name) == name || g.matches(g.skip, name) {
			continue
		}
		value, isInteger := integer(m.Value())
		switch {
		case g.isFailure(m):
			failures = append(failures, constant{name, value})
		case enumerators[first] && len(m.ReplacementList()) == 1:
			body.printf("%s = %s // %s", g.declareConstant(g.exported(name), name), g.exported(first), name)
		case isInteger:
			g.writeConstant(&body, name, g.castType(m), value)
		}
	}
	if body.Len() > 0 {
		g.constantsFile.printf("// The constants that the headers define as macros.\nconst (\n%s)", body.String())
	}
	if len(failures) > 0 {
		g.writeErrors(failures)
	}
}

type constant struct {
	name  string
	value int64
}

func constantsOf(enum *cc.EnumType) (list []constant) {
	for _, e := range enum.Enumerators() {
		value, _ := integer(e.Value())
		list = append(list, constant{e.Token.SrcStr(), value})
	}
	return list
}

// isFailure reports whether a macro is one of the failures of a status that is a plain integer.
func (g *generator) isFailure(m *cc.Macro) bool {
	value, _ := integer(m.Value())
	return g.statusParameter != "" && value < 0 && !g.matches(g.skip, m.Name.SrcStr())
}

// castType returns the named type that a macro casts its value to, or "".
func (g *generator) castType(m *cc.Macro) string {
	for _, token := range m.ReplacementList() {
		if name, ok := g.typeNames[token.SrcStr()]; ok {
			return name
		}
	}
	return ""
}

func (g *generator) declareConstant(goName, cName string) string {
	g.declare(goName, cName)
	g.fact(cName, goName)
	return goName
}

func (g *generator) writeConstant(f *file, cName, typ string, value int64) {
	f.printf("%s %s = %d // %s", g.declareConstant(g.exported(cName), cName), typ, value, cName)
}

func (g *generator) writeEnum(cName string, enum *cc.EnumType) {
	f, typ := &g.constantsFile, ""
	name := g.typeNames[cName]
	if g.typed[name] {
		typ = name
		underlying := "int32"
		if enum.Max() > math.MaxInt32 {
			underlying = "uint32"
		}
		g.documentType(f, typ, cName)
		f.printf("type %s %s\n", typ, underlying)
		g.fact("sizeof("+cName+")", "unsafe.Sizeof("+typ+"(0))")
	}
	f.printf("// The values of %s.\nconst (", cName)
	for _, c := range constantsOf(enum) {
		if g.members == nil || g.matches(g.members, c.name) {
			g.writeConstant(f, c.name, typ, c.value)
		}
	}
	f.printf(")\n")
}

func (g *generator) writeErrors(failures []constant) {
	f := &g.errorsFile
	var cases file
	f.printf("// The failures of %s.\nconst (", g.status)
	seen := map[int64]bool{0: true} // a value's first name is its current one
	for _, c := range failures {
		if !seen[c.value] && !g.matches(g.skip, c.name) {
			seen[c.value] = true
			name := g.declareConstant("Err"+g.exported(strings.TrimPrefix(c.name, g.errorPrefix)), c.name)
			f.printf("%s Error = %d // %s", name, c.value, c.name)
			cases.printf("case %s:\nreturn %q", name, c.name)
		}
	}
	f.printf(")\n")
	f.printf("// name returns the C name of e, or \"\" if the header has none.")
	f.printf("func (e Error) name() string {\nswitch e {\n%s}\nreturn \"\"\n}", cases.String())
}
