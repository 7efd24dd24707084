package front

import (
	"encoding/binary"
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// maxTableBytes bounds a table, whose every byte is in the generated file.
const maxTableBytes = 1 << 20

// tableState is what a translator keeps for the tables of its kernel.
type tableState struct {
	variables map[*ssa.Global]*ir.Symbol
	strings   map[string]*ir.Symbol
}

// variableState is what a Source knows of its packages' variables.
type variableState struct {
	writes map[*packages.Package]map[types.Object]token.Pos
	bound  []*types.Var
}

// Variables returns the variables whose values the kernels so far take from the host. The Index
// of a [program.Variable] is into this list.
func (s *Source) Variables() []*types.Var { return s.variables.bound }

// noteVariables looks at a package before the bodies of its broken functions are removed.
func (s *Source) noteVariables(p *packages.Package) {
	if len(p.TypeErrors) > 0 {
		s.writesIn(p)
	}
	p.TypesInfo.InitOrder = nil // initializers never run on a device
}

const passIt = "pass it to the kernel as an argument"

func (t *translator) text(s string) value {
	if t.tables.strings == nil {
		t.tables.strings = make(map[string]*ir.Symbol)
	}
	if t.tables.strings[s] == nil {
		t.tables.strings[s] = &ir.Symbol{Space: ir.Table, Size: int64(len(s)), Align: 1, Data: []byte(s), Name: "a string"}
	}
	return scalar(t.address(t.tables.strings[s]), t.Int(int64(len(s))))
}

// global returns the address of a package's variable, which must be a constant table.
func (t *translator) global(g *ssa.Global) value {
	typ := elem(g.Type())
	t.shape(typ)
	if pointerIn(typ) != nil {
		t.refuseVariable(g, "holds addresses or is assigned to")
	}
	if sizes.Sizeof(typ) == 0 { // as binary.LittleEndian is
		return pointer(t.temporary(typ))
	}
	return pointer(t.address(t.table(g)))
}

// loadVariable returns the value of a variable that is a slice or a string.
func (t *translator) loadVariable(g *ssa.Global) (value, bool) {
	typ := elem(g.Type())
	if _, ok := typ.Underlying().(*types.Slice); !ok && !is(typ, types.IsString) || pointerIn(elem(typ)) != nil {
		return value{}, false
	}
	table := t.table(g)
	n := t.Int(table.Size / max(1, sizes.Sizeof(elem(typ))))
	return scalar([]*ir.Value{t.address(table), n, n}[:t.shape(typ).count]...), true
}

// variableCall translates a call whose meaning depends on the state of a package's variable.
func (t *translator) variableCall(c *ssa.Call) (value, bool) {
	if callee := c.Call.StaticCallee(); callee != nil && callee.String() == "(*sync.Once).Do" {
		t.refuse("a kernel cannot initialize a variable lazily", passIt)
	}
	return value{}, false
}

func (t *translator) refuseVariable(g *ssa.Global, why string) {
	t.refuse(fmt.Sprintf("a kernel cannot use the variable %s, which %s", g.RelString(t.source.root.Types), why), passIt)
}

func (t *translator) table(g *ssa.Global) *ir.Symbol {
	s := t.source
	if t.tables.variables == nil {
		t.tables.variables = make(map[*ssa.Global]*ir.Symbol)
	}
	if t.tables.variables[g] != nil {
		return t.tables.variables[g]
	}
	home := s.packages[g.Pkg.Pkg]
	at := s.changeOf(g)
	if at.IsValid() {
		t.refuseVariable(g, fmt.Sprintf("may be changed at %v", s.root.Fset.Position(at)))
	}
	r := tableReader{t, home.TypesInfo, nil}
	e := initializer(home, g.Pos())
	if e == nil || !r.read(e, elem(g.Type()), 0) {
		t.refuseVariable(g, "is not initialized with constants")
	}
	t.tables.variables[g] = &ir.Symbol{Space: ir.Table, Size: int64(len(r.data)), Align: ir.MaxAlign, Data: r.data, Name: g.Name()}
	return t.tables.variables[g]
}

// changeOf returns a place where the program may change a variable, if there is one.
func (s *Source) changeOf(g *ssa.Global) token.Pos {
	home := s.packages[g.Pkg.Pkg]
	for p := range packages.Postorder([]*packages.Package{s.root}) {
		if p != home && (p.Imports[home.PkgPath] == nil || !g.Object().Exported()) {
			continue
		}
		if pos, ok := s.writesIn(p)[g.Object()]; ok {
			return pos
		}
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

// tableReader lays out the value of an expression.
type tableReader struct {
	*translator
	info *types.Info
	data []byte
}

func (r *tableReader) reserve(end int64) {
	if end > maxTableBytes || end < 0 {
		r.refuse(fmt.Sprintf("a table cannot have more than %d bytes", maxTableBytes), passIt)
	}
	r.data = append(r.data, make([]byte, max(0, int(end)-len(r.data)))...)
}

// read lays e out at offset, and reports whether e is made only of constants and literals.
func (r *tableReader) read(e ast.Expr, typ types.Type, offset int64) bool {
	c := r.info.Types[e].Value
	if c != nil && c.Kind() == constant.String {
		r.reserve(int64(len(constant.StringVal(c))))
		copy(r.data, constant.StringVal(c))
		return true
	}
	if _, ok := typ.Underlying().(*types.Slice); !ok {
		r.reserve(offset + sizes.Sizeof(typ))
	}
	if c != nil {
		for i, l := range r.shape(typ).leaves {
			copy(r.data[offset+l.offset:][:l.mem.Size()], binary.LittleEndian.AppendUint64(nil, uint64(bitsOf(c, l.mem, i))))
		}
		return true
	}
	literal, ok := ast.Unparen(e).(*ast.CompositeLit)
	if !ok {
		return false
	}
	fields, _ := typ.Underlying().(*types.Struct)
	n := int64(0)
	for _, element := range literal.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			n, element = r.key(pair.Key, fields), pair.Value
			if n < 0 {
				return false
			}
		}
		part, at := elem(typ), min(n, maxTableBytes)*sizes.Sizeof(elem(typ))
		if fields != nil && int(n) < fields.NumFields() {
			part, at = fields.Field(int(n)).Type(), offsetsOf(fields)[n]
		}
		if !r.read(element, part, offset+at) {
			return false
		}
		n++
	}
	return true
}

// key returns the index of an element or a field, or -1.
func (r *tableReader) key(e ast.Expr, fields *types.Struct) int64 {
	if name, ok := e.(*ast.Ident); ok && fields != nil {
		return int64(slices.IndexFunc(slices.Collect(fields.Fields()), func(f *types.Var) bool { return f.Name() == name.Name }))
	}
	c := r.info.Types[e].Value
	if c != nil {
		return bitsOf(c, ir.I64, 0)
	}
	return -1
}

// writesIn returns the package-level variables that p assigns to or takes the address of,
// each with the first place where it does.
func (s *Source) writesIn(p *packages.Package) map[types.Object]token.Pos {
	if s.variables.writes[p] != nil {
		return s.variables.writes[p]
	}
	if s.variables.writes == nil {
		s.variables.writes = make(map[*packages.Package]map[types.Object]token.Pos)
	}
	writes := make(map[types.Object]token.Pos)
	note := func(targets ...ast.Expr) {
		for _, e := range targets {
			v := variableIn(p.TypesInfo, e)
			if v != nil && writes[v] == token.NoPos {
				writes[v] = e.Pos()
			}
		}
	}
	standard := p.Module == nil && p != s.root // the standard library never changes its tables
	var ranged ast.Expr
	for _, file := range p.Syntax {
		for n := range ast.Preorder(file) {
			switch n := n.(type) {
			case *ast.AssignStmt:
				note(n.Lhs...)
			case *ast.IncDecStmt:
				note(n.X)
			case *ast.RangeStmt:
				note(n.Key, n.Value)
				ranged = n.X
			case *ast.UnaryExpr:
				// &v may be written through, as by flag.IntVar. &v[i] is more likely for reading.
				if _, element := ast.Unparen(n.X).(*ast.IndexExpr); !element && n.Op == token.AND && !standard && ranged != n {
					note(n.X)
				}
			case *ast.SelectorExpr:
				_, element := ast.Unparen(n.X).(*ast.IndexExpr)
				if method, ok := p.TypesInfo.Uses[n.Sel].(*types.Func); ok && !element && method.Signature().Recv() != nil {
					if _, byPointer := method.Signature().Recv().Type().(*types.Pointer); byPointer {
						note(n.X)
					}
				}
			case *ast.CallExpr:
				if name, ok := n.Fun.(*ast.Ident); ok && (name.Name == "copy" || name.Name == "clear") && len(n.Args) > 0 {
					note(n.Args[0])
				}
			}
		}
	}
	s.variables.writes[p] = writes
	return writes
}

// variableIn returns the package's variable that e is, or is a part of, or nil.
func variableIn(info *types.Info, e ast.Expr) types.Object {
	switch e := e.(type) {
	case *ast.Ident:
		if v, ok := info.Uses[e].(*types.Var); ok && v.Kind() == types.PackageVar {
			return v
		}
	case *ast.SelectorExpr:
		v := variableIn(info, e.Sel)
		if v != nil {
			return v
		}
		return variableIn(info, e.X)
	case *ast.IndexExpr:
		return variableIn(info, e.X)
	case *ast.SliceExpr:
		return variableIn(info, e.X)
	case *ast.ParenExpr:
		return variableIn(info, e.X)
	}
	return nil
}
