package main

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/gustgpu/gust/cmd/gust/internal/npy"
	"github.com/gustgpu/gust/internal/compiler"
	"github.com/gustgpu/gust/internal/core/program"
	"github.com/gustgpu/gust/launch"
)

// goKernel is a program of one kernel.
type goKernel struct {
	*launch.Program
	params []program.Param
}

// With takes no argument for a parameter that has no size.
func (k goKernel) With(args ...any) launch.Call {
	for i, p := range k.params {
		if p.Size == 0 {
			args = slices.Insert(slices.Clip(args), i, any(struct{}{}))
		}
	}
	return k.Call(0, args...)
}

// compileGo compiles a kernel, and checks the arguments as Go's compiler would.
func compileGo(ctx context.Context, path, name string, args []*argument) (kernel, error) {
	compiled, declared, err := compiler.Kernel(ctx, path, name)
	if err != nil {
		return nil, err
	}
	params := compiled.Kernels[0].Params
	var given []int // the indices of the parameters that take an argument
	var names []string
	for i, p := range params {
		if p.Size > 0 {
			given, names = append(given, i), append(names, p.Name)
		}
	}
	if len(args) != len(given) {
		return nil, fmt.Errorf("got %d arguments, but %s takes %d (%s); a slice is one argument, and knows its length", len(args), name, len(given), strings.Join(names, ", "))
	}
	for n, i := range given {
		if err := args[n].fit(params[i], goElement(params[i], declared[i])); err != nil {
			return nil, args[n].failure(n, err)
		}
	}
	return goKernel{launch.NewProgram(compiled.String()), params}, nil
}

// fit checks the argument's type. An integer suits any integer parameter that can hold its value.
func (a *argument) fit(p program.Param, e element) error {
	if (a.scalar != nil) != (p.Kind == program.Value) {
		return fmt.Errorf("the parameter %s is a %s", p.Name, p.Kind)
	}
	if a.scalar == nil {
		return e.checkArray(p.Name, a.layout)
	}
	v := reflect.ValueOf(a.scalar)
	integer := isInteger(a.layout.Type)
	switch {
	case len(e.shape) > 0 || e.number[0] == 'c':
		return fmt.Errorf("the parameter %s has the type %s, which no scalar gives; have the kernel take a pointer to it, and pass a file", p.Name, e.name)
	case e.number == "b1":
		if !integer || !v.IsZero() && fmt.Sprint(a.scalar) != "1" {
			return fmt.Errorf("the parameter %s is a bool; give u8:0 or u8:1", p.Name)
		}
		a.scalar = !v.IsZero()
	case integer && isInteger(e.number) && p.Type != program.Composite:
		if v.CanInt() {
			a.scalar = int(v.Int())
		} else {
			a.scalar = uint(v.Uint())
		}
	case a.layout.Type != e.number:
		return fmt.Errorf("the parameter %s has the type %s; give it as %s:VALUE%s", p.Name, e.name, spelling(e.number), e.note)
	}
	return nil
}

func isInteger(t npy.Type) bool { return t[0] == 'i' || t[0] == 'u' }
