package compiler

import (
	"fmt"
	"go/types"
	"slices"
	"strings"

	"github.com/gustgpu/gust/internal/compiler/front"
)

// A form is a named type that holds buffers, as the host gives it in the files with some constraint.
type form struct{ pkg, name, condition string }

// hostType returns the type of the argument that the host gives for a parameter. It has a launch.Span
// in the place of each slice and pointer.
func (d *draft) hostType(t types.Type) string {
	if element := front.ElementOf(t); element != nil {
		return fmt.Sprintf("%s.Span[%s]", d.launch(), d.spell(element))
	}
	if !front.HoldsBuffers(t) {
		return d.spell(t)
	}
	named, ok := types.Unalias(t).(*types.Named)
	if !ok {
		return d.hostLiteral(t)
	}
	var args []string
	for arg := range named.TypeArgs().Types() {
		if front.HoldsBuffers(arg) { // the generic form would keep it as it is
			return d.hostLiteral(t)
		}
		args = append(args, d.spell(arg))
	}
	return d.formOf(named.Origin()) + bracketed(args)
}

// hostLiteral is hostType for a struct or an array, whose name it ignores.
func (d *draft) hostLiteral(t types.Type) string {
	if array, ok := t.Underlying().(*types.Array); ok {
		return fmt.Sprintf("[%d]%s", array.Len(), d.hostType(array.Elem()))
	}
	text := "struct {\n"
	for field := range t.Underlying().(*types.Struct).Fields() {
		if field.Name() != "_" {
			text += field.Name() + " " + d.hostType(field.Type()) + "\n"
		}
	}
	return text + "}"
}

// formOf returns the name of the host's form of a type, which it declares if no file that is always built with
// this one has done so. The form is an alias, so that the forms of one type are the same in all packages.
func (d *draft) formOf(t *types.Named) string {
	object := t.Obj()
	key := form{pkg: object.Pkg().Path(), name: object.Name()}
	if d.forms[key] == "" {
		key.condition = d.group.condition
	}
	if d.forms[key] != "" {
		return d.forms[key]
	}
	name := d.declare(object.Name() + "Arg")
	d.forms[key] = name
	typeParams, _ := d.typeParameters(t.TypeParams())
	literal := d.hostLiteral(t)
	original := object.Name()
	if object.Pkg().Path() != d.home.Path() {
		original = object.Pkg().Name() + "." + original
	}
	fmt.Fprintf(&d.aliases, "\n// %s is a %s as a kernel's argument, with buffers in place of its slices and pointers.\n", name, original)
	fmt.Fprintf(&d.aliases, "type %s%s = %s\n", name, typeParams, literal)
	return name
}

// typeParameters returns a list of type parameters as it is declared, and as it is passed on. Both are "" for an empty list.
func (d *draft) typeParameters(list *types.TypeParamList) (declared, passed string) {
	var declarations, names []string
	for param := range list.TypeParams() {
		name := param.Obj().Name()
		for name == "_" || slices.Contains(names, name) {
			name = fmt.Sprint("T", name, len(names))
		}
		constraint := param.Constraint()
		if named, ok := constraint.(*types.Named); ok && !named.Obj().Exported() && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() != d.home.Path() {
			constraint = constraint.Underlying()
		}
		declarations, names = append(declarations, name+" "+d.spell(constraint)), append(names, name)
	}
	return bracketed(declarations), bracketed(names)
}

func bracketed(list []string) string {
	if list == nil {
		return ""
	}
	return "[" + strings.Join(list, ", ") + "]"
}
