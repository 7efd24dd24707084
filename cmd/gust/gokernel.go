package main

import (
	"context"
	"fmt"
	"reflect"

	"github.com/gustgpu/gust/internal/compiler"
	"github.com/gustgpu/gust/internal/npy"
	"github.com/gustgpu/gust/internal/program"
	"github.com/gustgpu/gust/launch"
)

// goKernel is a program of one kernel.
type goKernel struct{ *launch.Program }

func (k goKernel) With(args ...any) launch.Call { return k.Call(0, args...) }

// compileGo compiles a kernel, and checks the arguments as Go's compiler would.
func compileGo(ctx context.Context, path, name string, args []*argument) (kernel, error) {
	compiled, err := compiler.Kernel(ctx, path, name)
	if err != nil {
		return nil, err
	}
	params := compiled.Kernels[0].Params
	if len(args) != len(params) {
		return nil, fmt.Errorf("got %d arguments, but %s takes %d; a slice is one argument, and knows its length", len(args), name, len(params))
	}
	for i, a := range args {
		if err := a.fit(params[i]); err != nil {
			return nil, a.failure(i, err)
		}
	}
	return goKernel{launch.NewProgram(compiled.String())}, nil
}

var arraysOfGoTypes = map[string]npy.Type{
	"int8": "i1", "int16": "i2", "int32": "i4", "int64": "i8", "int": "i8",
	"uint8": "u1", "uint16": "u2", "uint32": "u4", "uint64": "u8", "uint": "u8", "uintptr": "u8",
	"float32": "f4", "float64": "f8", "complex64": "c8", "complex128": "c16", "bool": "b1",
}

// fit checks an array's type, and lets an integer go to any parameter that holds it.
func (a *argument) fit(p program.Param) error {
	if (a.scalar != nil) != (p.Kind == program.Value) {
		return fmt.Errorf("the parameter %s is a %s", p.Name, p.Kind)
	}
	switch v, want := reflect.ValueOf(a.scalar), arraysOfGoTypes[p.Type]; {
	case a.scalar == nil && want != "" && want != a.layout.Type:
		return fmt.Errorf("the array is of NumPy's type %s, but the elements of %s are %s, which is %s", a.layout.Type, p.Name, p.Type, want)
	case a.scalar == nil || want == "" || v.Type().PkgPath() != "": // a half is no integer
	case v.CanInt():
		a.scalar = int(v.Int())
	case v.CanUint():
		a.scalar = uint(v.Uint())
	}
	return nil
}
