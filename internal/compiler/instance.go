package compiler

import (
	"cmp"
	"fmt"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/gustgpu/gust/internal/compiler/front"
	"github.com/gustgpu/gust/internal/core/program"
)

// An instance is a [front.Instance] with the name by which a running program asks for it.
type instance struct {
	front.Instance
	key string
}

// instancesOf returns the instances that a package reaches and that no package below it does, in the
// order of their keys.
func instancesOf(source *front.Source, root *packages.Package) ([]instance, error) {
	var own []instance
	below := make(map[string]bool)
	for p := range packages.Postorder([]*packages.Package{root}) {
		if p != root && !isLocal(p) && !slices.ContainsFunc(p.GoFiles, isGenerated) {
			continue // it ships none
		}
		found, err := source.Instances(p)
		if err != nil {
			return nil, err
		}
		for _, i := range found {
			key, err := keyOf(i, root.Types)
			switch {
			case err != nil:
				return nil, fmt.Errorf("%s: the instance %s: %w", p.PkgPath, i.Name(), err)
			case p != root:
				below[key] = true
			case !below[key]:
				own = append(own, instance{i, key})
			}
		}
	}
	slices.SortStableFunc(own, func(a, b instance) int { return cmp.Compare(a.key, b.key) })
	return own, nil
}

// genericName returns the name by which a generic kernel's instances are registered.
func genericName(kernel *types.Func) string { return kernel.Pkg().Path() + "." + kernel.Name() }

// keyOf returns what [program.InstanceOf] returns for an instance, which is to go into a file of home.
func keyOf(i front.Instance, home *types.Package) (string, error) {
	s := &speller{home: home}
	var layouts []string
	for _, arg := range i.TypeArgs {
		layouts = append(layouts, s.layout(arg))
	}
	return program.InstanceName(genericName(i.Kernel), s.list(i.TypeArgs, ", "), layouts), s.err
}

// A speller writes types as Go's linker and package reflect do. Should a version of Go spell some type in
// another way, a program would fail to find the instance, and would not take another.
type speller struct {
	home *types.Package
	err  error
}

func (s *speller) list(list []types.Type, separator string) string {
	var names []string
	for _, t := range list {
		names = append(names, s.name(t))
	}
	return strings.Join(names, separator)
}

// name returns the linker's name for a type.
func (s *speller) name(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Basic:
		return types.Typ[t.Kind()].String()
	case *types.Named:
		return s.qualified(t.Obj()) + s.suffix(t)
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), s.name(t.Elem()))
	case *types.Slice:
		return "[]" + s.name(t.Elem())
	case *types.Pointer:
		return "*" + s.name(t.Elem())
	case *types.Struct:
		return s.structName(t)
	case *types.Interface:
		if t.Empty() {
			return "interface {}"
		}
	}
	s.err = fmt.Errorf("the type %v cannot be in a type argument of a kernel; declare a named type for it", t)
	return ""
}

// suffix returns what follows the name of a declared type.
func (s *speller) suffix(t *types.Named) string {
	if isLocalType(t) {
		return program.LocalMark
	}
	return s.arguments(t)
}

func isLocalType(t *types.Named) bool {
	return t.Obj().Pkg() != nil && t.Obj().Parent() != t.Obj().Pkg().Scope()
}

func (s *speller) arguments(t *types.Named) string {
	if t.TypeArgs().Len() == 0 {
		return ""
	}
	return "[" + s.list(slices.Collect(t.TypeArgs().Types()), ",") + "]"
}

func (s *speller) qualified(object types.Object) string {
	switch p := object.Pkg(); {
	case p == nil:
		return object.Name()
	case p == s.home && p.Name() == "main":
		return program.MainMark + "." + object.Name()
	default:
		return linkerPath(p.Path()) + "." + object.Name()
	}
}

// linkerPath escapes a package's path as the linker does, so that the first dot after its last slash ends it.
func linkerPath(path string) string {
	var escaped strings.Builder
	lastSlash := strings.LastIndexByte(path, '/')
	for i, c := range []byte(path) {
		if c <= ' ' || c >= 0x7f || c == '%' || c == '"' || c == '.' && i > lastSlash {
			fmt.Fprintf(&escaped, "%%%02x", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

func (s *speller) structName(t *types.Struct) string {
	if t.NumFields() == 0 {
		return "struct {}"
	}
	var fields []string
	for i := range t.NumFields() {
		field := t.Field(i)
		name, typ := field.Name(), s.name(field.Type())
		if !field.Exported() {
			name = s.qualified(field)
		}
		text := name + " " + typ
		if field.Embedded() {
			text = name + " = " + typ
			if bare := strings.TrimPrefix(typ, "*"); bare == name || !strings.Contains(bare, "[") && strings.HasSuffix(bare, "."+name) {
				text = typ
			}
		}
		if t.Tag(i) != "" {
			text += " " + strconv.Quote(t.Tag(i))
		}
		fields = append(fields, text)
	}
	return "struct { " + strings.Join(fields, "; ") + " }"
}

// layout returns what a running program can see of a type's structure.
func (s *speller) layout(t types.Type) string {
	switch u := t.Underlying().(type) {
	case *types.Array:
		return fmt.Sprintf("[%d]%s", u.Len(), s.part(u.Elem()))
	case *types.Struct:
		var fields []string
		for field := range u.Fields() {
			fields = append(fields, field.Name()+" "+s.part(field.Type()))
		}
		return "{" + strings.Join(fields, "; ") + "}"
	case *types.Basic:
		if u.Info()&(types.IsNumeric|types.IsBoolean) != 0 {
			return types.Typ[u.Kind()].Name()
		}
	}
	return "address"
}

func (s *speller) part(t types.Type) string {
	named, ok := types.Unalias(t).(*types.Named)
	if !ok || named.Obj().Pkg() == nil {
		return s.layout(t)
	}
	// Package reflect would add the type arguments of the function, which go/ssa's copy of the type has lost with its scope.
	if named.Obj().Parent() == nil {
		s.err = fmt.Errorf("the type %s is declared in a generic function, and is part of another in a type argument; declare it outside the function", named.Obj().Name())
	}
	return named.Obj().Pkg().Name() + "." + named.Obj().Name() + s.arguments(named) + "=" + s.layout(t)
}
