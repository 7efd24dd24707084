package main

import (
	"fmt"
	"regexp"

	"modernc.org/cc/v4"
)

// maxAlign is the largest alignment of a Go type.
const maxAlign = 8

// reservedField matches the fields that are not for callers. They are
// unexported rather than blank, as some carry the library's own state, and Go
// does not promise to copy or compare blank fields.
var reservedField = regexp.MustCompile(`^(_|(reserved|pad|padding)\d*$)`)

// A record is a struct or a union.
type record struct {
	goName string
	cName  string // for people
	cType  string // for the C compiler
	typ    cc.Type
}

func fields(t cc.Type) []*cc.Field {
	r := t.(interface {
		NumFields() int
		FieldByIndex(int) *cc.Field
	})
	list := make([]*cc.Field, r.NumFields())
	for i := range list {
		list[i] = r.FieldByIndex(i)
	}
	return list
}

func goAlign(t cc.Type) int64 { return int64(min(t.Align(), maxAlign)) }

func roundUp(n, to int64) int64 { return (n + to - 1) / to * to }

// writeRecord declares r, after the unnamed records in it. A union is storage
// with a method for each member. An anonymous union's methods go on the struct
// around it, since in C its members belong to that struct.
func (g *generator) writeRecord(r record) {
	var body, methods file
	if r.typ.Kind() == cc.Union {
		g.writeUnion(&body, &methods, r, r.typ)
	} else {
		g.writeFields(&body, &methods, r)
	}
	g.documentType(&g.typesFile, r.goName, r.cName)
	g.typesFile.printf("type %s struct {\n%s}\n\n%s", r.goName, body.String(), methods.String())
	g.fact("sizeof("+r.cType+")", "unsafe.Sizeof("+r.goName+"{})")
	g.fact("GO_ALIGNOF("+r.cType+")", "unsafe.Alignof("+r.goName+"{})")
}

func (g *generator) writeFields(body, methods *file, r record) {
	all := fields(r.typ)
	var end int64
	for _, f := range all {
		if f.IsBitfield() || f.Offset() != roundUp(end, goAlign(f.Type())) {
			g.errorf("%s.%s: Go would lay it out differently", r.cName, f.Name())
		}
		end = f.Offset() + f.Type().Size()

		if f.Name() == "" && f.Type().Kind() == cc.Union {
			g.writeUnion(body, methods, r, f.Type())
			continue
		}
		name := g.fieldName(f.Name())
		// A lone reserved field is an opaque value, which callers must be able to send.
		if reservedField.MatchString(f.Name()) && len(all) > 1 {
			name = g.parameterName(f.Name())
		}
		body.printf("%s %s", name, g.fieldType(r, f))
		g.fieldFacts(r, f, r.goName+"{}."+name, r.goName+"{}."+name)
	}
	if r.typ.Size() != roundUp(end, goAlign(r.typ)) {
		g.errorf("%s: Go would give it another size", r.cName)
	}
}

func (g *generator) writeUnion(body, methods *file, r record, union cc.Type) {
	word := goAlign(union)
	body.printf("union [%d]uint%d", union.Size()/word, 8*word)
	for _, f := range fields(union) {
		if reservedField.MatchString(f.Name()) {
			continue
		}
		name, typ := g.fieldName(f.Name()), g.fieldType(r, f)
		methods.printf("// %s points to the union's member %s.", name, f.Name())
		methods.printf("func (u *%s) %s() *%s {\nreturn (*%[3]s)(unsafe.Pointer(&u.union))\n}\n", r.goName, name, typ)
		g.fieldFacts(r, f, r.goName+"{}.union", fmt.Sprintf("*new(%s).%s()", r.goName, name))
	}
}

func (g *generator) fieldFacts(r record, f *cc.Field, storage, value string) {
	g.fact(fmt.Sprintf("offsetof(%s, %s)", r.cType, f.Name()), "unsafe.Offsetof("+storage+")")
	g.fact(fmt.Sprintf("sizeof(FIELD(%s, %s))", r.cType, f.Name()), "unsafe.Sizeof("+value+")")
}

func (g *generator) fieldType(r record, f *cc.Field) string {
	t, where := f.Type(), r.goName+"."+f.Name()
	if _, named := g.typeName(t); !named && isRecord(t) {
		inner := record{
			goName: r.goName + g.fieldName(f.Name()),
			cName:  r.cName + "." + f.Name(),
			cType:  fmt.Sprintf("__typeof__(FIELD(%s, %s))", r.cType, f.Name()),
			typ:    t,
		}
		g.writeRecord(inner)
		return inner.goName
	}
	if pointee(t) == nil {
		return g.goType(t, where)
	}
	if typ, ok := g.override(where); ok {
		return typ
	}
	if pointsTo(t, cc.Void) {
		if reservedField.MatchString(f.Name()) {
			return "uintptr"
		}
		g.errorf("%s: say in types whether this void pointer can hold Go memory", where)
	}
	return g.goType(t, where)
}
