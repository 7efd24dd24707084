package program

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"strings"
)

// An instance of a generic kernel is found by a name that both the compiler and a running program can
// work out, since a generated file cannot refer to a type that is unexported or local to a function.
// The name has three parts: the kernel, its type arguments as Go's linker spells them, and their layouts.

// LocalMark follows the name of a type that is declared in a function. The linker also numbers such
// types, in a way that any edit can change, so only their layouts tell them apart.
const LocalMark = "·"

// MainMark stands for the path of a main package, which is "main" in a program but not in a test.
const MainMark = "<main>"

// InstanceName joins the parts of an instance's name. The kernel's name follows its package's path.
func InstanceName(kernel, arguments string, layouts []string) string {
	return fmt.Sprintf("%s[%s] %s", kernel, arguments, strings.Join(layouts, ", "))
}

// InstanceOf returns the name of an instance. The type carrier is a generic struct with one type
// argument and one field, which is an array of that type. That is a function of the instance's type arguments.
func InstanceOf(kernel string, carrier reflect.Type) (name, arguments string) {
	_, arguments, _ = strings.Cut(carrier.Name(), "[func(")
	arguments = withoutNumbers(strings.TrimSuffix(arguments, ")]"))
	var layouts []string
	if function := carrier.Field(0).Type.Elem(); function.Kind() == reflect.Func {
		for argument := range function.Ins() {
			layouts = append(layouts, layoutOf(argument))
		}
	}
	return InstanceName(kernel, arguments, layouts), arguments
}

// Underlying returns the name of an instance as it would be with float32 for a type such as
// "type celsius float32", and so on for all the type arguments that are numbers or bools. The two
// have the same code, unless the instance of that name is Exact.
func Underlying(kernel string, carrier reflect.Type) string {
	name, arguments := InstanceOf(kernel, carrier)
	function, spelled := carrier.Field(0).Type.Elem(), strings.Split(arguments, ", ")
	if function.Kind() != reflect.Func || function.NumIn() != len(spelled) {
		return name
	}
	plain := make(map[string]string)
	for i, word := range spelled {
		// The name of a local type may also be that of another.
		if t := function.In(i); t.Kind() <= reflect.Complex128 && !strings.Contains(word, LocalMark) {
			plain[word], plain[partOf(t)] = layoutOf(t), layoutOf(t)
		}
	}
	// Other type arguments, such as sum[celsius], change with them.
	words := regexp.MustCompile(`[^][, *;{}]+`)
	return kernel + words.ReplaceAllStringFunc(name[len(kernel):], func(word string) string { return cmp.Or(plain[word], word) })
}

func layoutOf(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), partOf(t.Elem()))
	case kind == reflect.Struct:
		var fields []string
		for field := range t.Fields() {
			fields = append(fields, field.Name+" "+partOf(field.Type))
		}
		return "{" + strings.Join(fields, "; ") + "}"
	case kind <= reflect.Complex128:
		return kind.String()
	}
	return "address"
}

// partOf describes the type of a field or an element, whose name decides its methods.
func partOf(t reflect.Type) string {
	if t.PkgPath() == "" {
		return layoutOf(t)
	}
	return withoutNumbers(t.String()) + "=" + layoutOf(t)
}

// withoutNumbers drops the number of each local type in a name of the linker's, and the type arguments
// that such a type takes from its function.
func withoutNumbers(name string) string {
	done := ""
	for {
		before, after, found := strings.Cut(name, LocalMark)
		done += before
		if !found {
			return done
		}
		if strings.HasSuffix(done, "]") {
			done = done[:openingBracket(done)]
		}
		done, name = done+LocalMark, strings.TrimLeft(after, "0123456789")
	}
}

// openingBracket returns the index of the bracket that the last byte of text closes.
func openingBracket(text string) int {
	depth := 0
	for i := len(text) - 1; i > 0; i-- {
		switch text[i] {
		case ']':
			depth++
		case '[':
			depth--
		}
		if depth == 0 {
			return i
		}
	}
	return 0
}
