package devcode

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
)

// Role says what a native parameter takes.
type Role uint8

// The roles.
const (
	Value   Role = iota
	Pointer      // to device memory
	Local        // to the launch's dynamic shared memory, and so no argument
	Opaque       // an image, a sampler or the like
)

// Param is a native parameter.
type Param struct {
	Name string
	Role Role
	Size int // of a Value; 0 if the code does not tell
	Kind kernelcall.Kind
}

// Kernel is what code says of a kernel.
type Kernel struct {
	Params []Param
	Block  [3]int // the only one that it runs with, or zeros
}

// Kernels holds a module's kernels by name.
type Kernels map[string]*Kernel

// Names returns the names, sorted.
func (all Kernels) Names() []string { return slices.Sorted(maps.Keys(all)) }

// NotFound returns the error for a kernel that is none of names.
func NotFound(names []string) error {
	const most = 20
	if len(names) == 0 {
		return failure.Newf(failure.ErrNotFound, "the module has no kernels")
	}
	if len(names) > most {
		names = append(names[:most:most], "and more")
	}
	return failure.Newf(failure.ErrNotFound, "the module has no such kernel; it has %s", strings.Join(names, ", "))
}

// Declared returns a kernel of which only the user's declaration is known.
func Declared(signatures map[string][]kernelcall.Param, name string) (*Kernel, error) {
	declared, ok := signatures[name]
	if !ok {
		return nil, failure.Invalidf("the code does not say what the kernel's parameters are; declare its signature in the module's options")
	}
	return &Kernel{Params: make([]Param, len(declared))}, nil
}

// HasLocal reports whether a parameter takes dynamic shared memory.
func (k *Kernel) HasLocal() bool {
	return slices.ContainsFunc(k.Params, func(p Param) bool { return p.Role == Local })
}

// Signature returns what arguments are checked against: the declaration that
// signatures has for name, if it fits the code, or else the code's own.
func (k *Kernel) Signature(signatures map[string][]kernelcall.Param, name string) ([]kernelcall.Param, error) {
	var params []kernelcall.Param
	for i, p := range k.Params {
		switch p.Role {
		case Value:
			params = append(params, kernelcall.NewParam(p.Name, p.Size, p.Kind))
		case Pointer:
			params = append(params, kernelcall.NewParam(p.Name, 8, kernelcall.Pointer))
		case Opaque:
			return nil, failure.Newf(errors.ErrUnsupported, "parameter %d is an image, a sampler or the like, which a call cannot pass", i+1)
		}
	}
	if locals := len(k.Params) - len(params); locals > 1 {
		return nil, failure.Newf(errors.ErrUnsupported, "the kernel has %d local pointers, and a launch has one block of shared memory; take one pointer, and divide it", locals)
	}
	declared, isDeclared := signatures[name]
	if isDeclared && len(declared) != len(params) {
		return nil, failure.Invalidf("the declared signature has %d parameters, but the kernel has %d", len(declared), len(params))
	}
	for i, p := range params {
		switch {
		case !isDeclared && p.Size() == 0:
			return nil, failure.Invalidf("the code does not say how large parameter %d is; declare the kernel's signature in the module's options", i+1)
		case isDeclared && p.Size() != 0 && p.Size() != declared[i].Size():
			return nil, failure.Invalidf("parameter %d is declared as %v, but the kernel takes %v", i+1, declared[i], p)
		}
	}
	if isDeclared {
		return declared, nil
	}
	return params, nil
}

// Prefer sets the block of a launch that leaves it open.
func (k *Kernel) Prefer(limits *kernelcall.Limits) {
	limits.Preferred = min(256, limits.Threads, limits.Block[0])
	if k.Block[0] > 0 {
		limits.Preferred, limits.Required = 0, k.Block
	}
}

// Check fails for a shape that the kernel's own code rules out.
func (k *Kernel) Check(shape *kernelcall.Shape) error {
	if shape.Shared == 0 && k.HasLocal() {
		return failure.Invalidf("the kernel has a local pointer, whose memory is the launch's; give its size with Shared")
	}
	return nil
}
