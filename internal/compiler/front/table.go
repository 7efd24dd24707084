package front

import (
	"go/ast"
	"go/token"
	"slices"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/startup"
)

// text returns a constant string.
func (t *translator) text(s string) value {
	return scalar(t.address(t.textTable(s)), t.Int(int64(len(s))))
}

func (t *translator) textTable(s string) *ir.Symbol {
	if t.tables.strings[s] == nil {
		put(&t.tables.strings, s, &ir.Symbol{Space: ir.Table, Size: int64(len(s)), Align: 1, Data: []byte(s), Name: "a string"})
	}
	return t.tables.strings[s]
}

// table returns the table for an object from build time, and makes those for all that it leads to.
// Each object has one table, so that addresses compare as they do on the host.
func (t *translator) table(o *startup.Object, name string) *ir.Symbol {
	if t.tables.objects[o] != nil {
		return t.tables.objects[o]
	}
	if o.Variable != nil {
		name = o.Variable.Name()
	}
	table := &ir.Symbol{Space: ir.Table, Size: int64(len(o.Data)), Align: ir.MaxAlign, Data: slices.Clone(o.Data), Name: name}
	put(&t.tables.objects, o, table)
	for _, offset := range o.Offsets() {
		switch v := o.Refs[offset].(type) {
		case string:
			table.Refs = append(table.Refs, ir.Ref{Offset: offset, To: t.textTable(v)})
		case startup.Pointer:
			table.Refs = append(table.Refs, ir.Ref{Offset: offset, To: t.table(v.Object, name), Addend: v.Offset})
		}
	}
	return table
}

// changeOf returns a place where the program may change a variable, if there is one.
func (s *Source) changeOf(g *ssa.Global) token.Pos {
	doubt := s.startup().Variable(g).Doubt()
	if doubt != nil && !doubt.Exported {
		return g.Pos()
	}
	return token.NoPos
}

func initializer(p *packages.Package, name token.Pos) ast.Expr {
	decl, ok := declarationAt(p, name).(*ast.GenDecl)
	for i := 0; ok && i < len(decl.Specs); i++ {
		spec := decl.Specs[i].(*ast.ValueSpec)
		n := slices.IndexFunc(spec.Names, func(id *ast.Ident) bool { return id.Pos() == name })
		if n >= 0 && len(spec.Values) == len(spec.Names) {
			return spec.Values[n]
		}
	}
	return nil
}
