package startup

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"iter"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/gotype"
)

// findLiterals finds the variables whose initializers are composite literals of numbers. Those are
// laid out from their syntax, since go/ssa takes more than a kilobyte for each element.
func (h *home) findLiterals() {
	h.literals = make(map[types.Object]*ast.CompositeLit)
	for spec := range h.variableSpecs {
		if len(spec.Values) != len(spec.Names) || slices.Contains(h.broken, ast.Node(spec)) {
			continue
		}
		for i, name := range spec.Names {
			v := h.TypesInfo.Defs[name]
			literal, ok := spec.Values[i].(*ast.CompositeLit)
			if ok && v != nil && holdsNumbers(v.Type()) && h.isConstant(literal) {
				h.literals[v] = literal
			}
		}
	}
}

func (h *home) variableSpecs(yield func(*ast.ValueSpec) bool) {
	for _, file := range h.Syntax {
		for _, decl := range file.Decls {
			list, ok := decl.(*ast.GenDecl)
			for i := 0; ok && list.Tok == token.VAR && i < len(list.Specs); i++ {
				if !yield(list.Specs[i].(*ast.ValueSpec)) {
					return
				}
			}
		}
	}
}

// holdsNumbers reports whether a type, or the element of a slice, is made of numbers and bools.
func holdsNumbers(typ types.Type) bool {
	if slice, ok := typ.Underlying().(*types.Slice); ok {
		typ = slice.Elem()
	}
	return !Reaches(typ, func(part types.Type) bool {
		_, isComposite := fieldsOf(part)
		return !isComposite && !gotype.Is(part, types.IsNumeric|types.IsBoolean)
	})
}

func (h *home) isConstant(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.KeyValueExpr:
		return h.isConstant(e.Value)
	case *ast.CompositeLit:
		return !slices.ContainsFunc(e.Elts, func(element ast.Expr) bool { return !h.isConstant(element) })
	}
	return h.TypesInfo.Types[e].Value != nil
}

// elements yields the elements of a literal, each with its index.
func (h *home) elements(literal *ast.CompositeLit, typ types.Type) iter.Seq2[int64, ast.Expr] {
	return func(yield func(int64, ast.Expr) bool) {
		fields, _ := typ.Underlying().(*types.Struct)
		index := int64(0)
		for _, element := range literal.Elts {
			pair, hasKey := element.(*ast.KeyValueExpr)
			if hasKey && fields != nil {
				named := func(field *types.Var) bool { return field.Name() == pair.Key.(*ast.Ident).Name }
				index, element = int64(slices.IndexFunc(slices.Collect(fields.Fields()), named)), pair.Value
			} else if hasKey {
				index, _ = constant.Int64Val(constant.ToInt(h.TypesInfo.Types[pair.Key].Value))
				element = pair.Value
			}
			if !yield(index, element) {
				return
			}
			index++
		}
	}
}

// setLiteral gives a variable the value of its literal.
func (h *home) setLiteral(o *Object, literal *ast.CompositeLit) {
	if _, isSlice := o.Type.Underlying().(*types.Slice); !isSlice {
		h.layOut(&o.Memory, 0, literal, o.Type)
		return
	}
	length := int64(0)
	for index := range h.elements(literal, o.Type) {
		length = max(length, index+1)
	}
	size := gotype.Sizes.Sizeof(gotype.Elem(o.Type))
	if size > 0 && length > maxVariableBytes/size {
		o.doubt = tooLarge(o.Variable)
		return
	}
	array := &Object{Memory: Memory{Data: make([]byte, length*size)}, Type: gotype.Elem(o.Type), Group: o.Group}
	h.layOut(&array.Memory, 0, literal, o.Type)
	o.Store(o.Type, 0, Slice{Pointer{Object: array}, length, length})
}

func (h *home) layOut(m *Memory, at int64, e ast.Expr, typ types.Type) {
	literal, ok := e.(*ast.CompositeLit)
	if !ok {
		m.Store(typ, at, constantOf(ssa.NewConst(h.TypesInfo.Types[e].Value, typ)))
		return
	}
	if fields, ok := typ.Underlying().(*types.Struct); ok {
		offsets := gotype.Offsets(fields)
		for index, element := range h.elements(literal, typ) {
			h.layOut(m, at+offsets[index], element, fields.Field(int(index)).Type())
		}
		return
	}
	size := gotype.Sizes.Sizeof(gotype.Elem(typ))
	for index, element := range h.elements(literal, typ) {
		h.layOut(m, at+index*size, element, gotype.Elem(typ))
	}
}
