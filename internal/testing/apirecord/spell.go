package main

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
)

// spell writes a type as a user could. Unlike [types.TypeString] it leaves out the names
// of parameters, and calls an internal type by its public alias.
func (r *recorder) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Basic:
		return types.Typ[t.Kind()].String() // byte and uint8 are one type
	case *types.TypeParam:
		return fmt.Sprint("T", t.Index()+1)
	case *types.Pointer:
		return "*" + r.spell(t.Elem())
	case *types.Slice:
		return "[]" + r.spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), r.spell(t.Elem()))
	case *types.Map:
		return fmt.Sprintf("map[%s]%s", r.spell(t.Key()), r.spell(t.Elem()))
	case *types.Chan:
		return [...]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[t.Dir()] + r.spell(t.Elem())
	case *types.Signature:
		return "func" + r.signature(t)
	case *types.Union:
		var terms []string
		for term := range t.Terms() {
			if term.Tilde() {
				terms = append(terms, "~"+r.spell(term.Type()))
			} else {
				terms = append(terms, r.spell(term.Type()))
			}
		}
		slices.Sort(terms)
		return strings.Join(terms, " | ")
	case *types.Struct:
		var fields []string
		for field := range t.Fields() {
			fields = append(fields, field.Name()+" "+r.spell(field.Type()))
		}
		return "struct{" + strings.Join(fields, "; ") + "}"
	case *types.Interface:
		elements := r.restrictions(t)
		for method := range t.Methods() {
			if method.Exported() {
				elements = append(elements, method.Name()+r.signature(method.Signature()))
			}
		}
		if isSealed(t) {
			elements = append(elements, "unexported methods")
		}
		if len(elements) == 0 {
			return "any"
		}
		return "interface{" + strings.Join(elements, "; ") + "}"
	case *types.Named:
		return r.spellNamed(t)
	}
	panic(fmt.Sprintf("no spelling for %T", t))
}

// publicName returns what users call t, or "" if they cannot name it.
func (r *recorder) publicName(t *types.Named) string {
	args := slices.Collect(t.TypeArgs().Types())
	var spelled []string
	for _, arg := range args {
		spelled = append(spelled, r.spell(arg))
	}
	if t.Obj().Pkg() == nil { // error or comparable
		return t.Obj().Name()
	}
	if !r.owns(t) {
		return t.Obj().Pkg().Path() + "." + t.Obj().Name() + brackets(spelled)
	}
	for _, name := range r.typeNames {
		candidate := instantiate(name, args)
		switch {
		case candidate == nil || !types.Identical(candidate, t):
		case typeParamsOf(name).Len() == 0:
			return qualified(name)
		default:
			return qualified(name) + brackets(spelled)
		}
	}
	return ""
}

func (r *recorder) spellNamed(t *types.Named) string {
	name := r.publicName(t)
	if name != "" {
		return name
	}
	// Users cannot name the type, so only what they can do with it counts.
	if slices.Contains(r.expanding, t.Origin()) {
		return "unexported"
	}
	r.expanding = append(r.expanding, t.Origin())
	defer func() { r.expanding = r.expanding[:len(r.expanding)-1] }()
	if types.IsInterface(t) {
		return r.spell(t.Underlying())
	}
	facts := r.members(t)
	for i := range facts {
		facts[i] = facts[i][1:] // without the dot or the space that would follow a name
	}
	return "unexported " + r.kind(t) + "{" + strings.Join(facts, "; ") + "}"
}

// owns reports whether the module declares t.
func (r *recorder) owns(t *types.Named) bool {
	p := t.Obj().Pkg()
	return p != nil && strings.HasPrefix(p.Path()+"/", r.module+"/")
}

func brackets(list []string) string {
	if len(list) == 0 {
		return ""
	}
	return "[" + strings.Join(list, ", ") + "]"
}

func (r *recorder) spellTuple(tuple *types.Tuple) (spelled []string) {
	for v := range tuple.Variables() {
		spelled = append(spelled, r.spell(v.Type()))
	}
	return spelled
}

func (r *recorder) signature(s *types.Signature) string {
	params, results := r.spellTuple(s.Params()), r.spellTuple(s.Results())
	if s.Variadic() {
		last := len(params) - 1
		params[last] = "..." + strings.TrimPrefix(params[last], "[]")
	}
	text := r.typeParams(s.TypeParams()) + "(" + strings.Join(params, ", ") + ")"
	switch len(results) {
	case 0:
		return text
	case 1:
		return text + " " + results[0]
	}
	return text + " (" + strings.Join(results, ", ") + ")"
}

func (r *recorder) typeParams(list *types.TypeParamList) string {
	var params []string
	for param := range list.TypeParams() {
		params = append(params, r.spell(param)+" "+r.spell(param.Constraint()))
	}
	return brackets(params)
}

// restrictions returns the elements of a constraint other than its methods.
func (r *recorder) restrictions(i *types.Interface) (list []string) {
	for embedded := range i.EmbeddedTypes() {
		if inner, ok := embedded.Underlying().(*types.Interface); ok {
			list = append(list, r.restrictions(inner)...)
		} else {
			list = append(list, r.spell(embedded))
		}
	}
	if len(list) == 0 && i.IsComparable() {
		return []string{"comparable"}
	}
	return list
}
