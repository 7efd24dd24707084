package cuda

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/format/cubin"
	"github.com/gustgpu/gust/internal/format/ptx"
	"github.com/gustgpu/gust/launch"
)

// Module is code that is loaded on a device: kernels and their global variables.
type Module struct {
	cu         *Context
	lifetime   *lifetime.Object
	handle     driver.Module
	log        string
	names      map[string]string
	signatures map[string][]kernelcall.Param // by the name in the code
	declared   map[string][]kernelcall.Param // likewise; they take the place of those of the PTX

	mu      sync.Mutex
	kernels map[string]*Kernel
}

// ModuleOptions tell gust and the driver what a module's code does not.
type ModuleOptions struct {
	// PTX is the source of a cubin or a fatbin. It is not loaded, but tells floats
	// from integers when arguments are checked; otherwise only sizes are known.
	PTX []byte
	// Signatures declares the parameters of kernels, by name. A driver before CUDA
	// 12.4 cannot report those of a cubin, and needs either this or PTX.
	Signatures map[string][]launch.Param
	// Names gives kernels and variables further names, such as a C++ expression
	// for each mangled name.
	Names map[string]string
	// JIT says how the driver compiles PTX. A wrapped module is compiled already.
	JIT JITOptions
}

// LoadModule loads PTX, a cubin or a fatbin. If the driver cannot compile it, the
// error has a [*CompileError].
//
// The driver waits for the context's pending work first, and holds up its other
// streams meanwhile, so load modules before the work starts.
func (cu *Context) LoadModule(code []byte, opts *ModuleOptions) (*Module, error) {
	info, err := cubin.Inspect(code)
	if err != nil {
		return nil, fail("load a "+info.Kind.String(), cu, failure.Invalidf("%w", err))
	}
	o := valueOf(opts)
	if info.Kind == cubin.PTX {
		code = cubin.CleanPTX(code)
		o.PTX = code
		if len(code) == 0 {
			return nil, fail("load a module", cu, failure.Invalidf("the code is empty"))
		}
	} else if o.PTX == nil {
		o.PTX = info.PTX
	}
	var log string
	m, err := cu.newModule(&o, Owned(), func() (handle driver.Module, err error) {
		handle, log, err = o.JIT.load(cu.core.lib, code)
		return handle, err
	})
	if err != nil {
		return nil, fail("load a module", cu, err)
	}
	m.log = log
	return m, nil
}

// WrapModule makes a Module from a native module of this context.
func (cu *Context) WrapModule(handle driver.Module, own Ownership, opts *ModuleOptions) (*Module, error) {
	o := valueOf(opts)
	m, err := cu.newModule(&o, own, given(handle))
	return m, fail("wrap a module", cu, err)
}

func (cu *Context) newModule(o *ModuleOptions, own Ownership, create func() (driver.Module, error)) (*Module, error) {
	m := &Module{cu: cu, names: maps.Clone(o.Names), declared: make(map[string][]kernelcall.Param), kernels: make(map[string]*Kernel)}
	var err error
	if m.signatures, err = signaturesOf(o.PTX); err != nil {
		return nil, err
	}
	for name, params := range o.Signatures {
		m.declared[m.symbol(name)] = declared(params)
	}
	m.lifetime, m.handle, err = adopt(cu.lifetime, "module", own, lifetime.Stalling, create, cu.core.unload)
	if err != nil {
		return nil, err
	}
	return m, nil
}

// signaturesOf reads the kernels' parameters from text, which may be nil.
func signaturesOf(text []byte) (map[string][]kernelcall.Param, error) {
	signatures := make(map[string][]kernelcall.Param)
	if text == nil {
		return signatures, nil
	}
	// A syntax error is left to the driver, whose log says more.
	found, err := ptx.Signatures(cubin.CleanPTX(text))
	if errors.Is(err, ptx.ErrNotPTX) {
		return nil, failure.Invalidf("the code is no cubin and no fatbin, and PTX would be UTF-8 text that starts with .version")
	} else if errors.Is(err, ptx.ErrLimit) {
		return nil, failure.Invalidf("%w", err)
	}
	for _, signature := range found {
		params := make([]kernelcall.Param, len(signature.Params))
		for i, p := range signature.Params {
			params[i] = kernelcall.NewParam(p.Name, p.Size, kindOf(p)).Aligned(p.Align)
		}
		signatures[signature.Name] = params
	}
	return signatures, nil
}

func kindOf(p ptx.Param) kernelcall.Kind {
	switch class := p.Type.Class(); {
	case p.Array:
		return kernelcall.Struct
	case p.Pointer:
		return kernelcall.Pointer
	case class == ptx.Float && p.Size > 2: // Go has no float16, and passes its bits
		return kernelcall.Float
	case class == ptx.Signed || class == ptx.Unsigned: // compilers write .u32 for a C int
		return kernelcall.Integer
	}
	return kernelcall.Unknown
}

func declared(params []launch.Param) []kernelcall.Param {
	converted := make([]kernelcall.Param, len(params))
	for i, p := range params {
		converted[i] = kernelcall.Param(p)
	}
	return converted
}

// symbol returns the name in the code for a name that a user gives.
func (m *Module) symbol(name string) string {
	if symbol, ok := m.names[name]; ok {
		return symbol
	}
	return name
}

// Context returns the context that loaded the module.
func (m *Module) Context() *Context { return m.cu }

// Handle returns the native module, which is valid until Close.
func (m *Module) Handle() driver.Module { return m.handle }

// String names the module as errors do.
func (m *Module) String() string { return m.lifetime.String() }

// Log returns the warnings and remarks of the driver's compiler. It may be empty
// if the driver had the compiled code in its cache.
func (m *Module) Log() string { return m.log }

// Kernel returns the kernel of that name. It lives as long as the module.
func (m *Module) Kernel(name string) (k *Kernel, err error) {
	err = holding(m.lifetime, func() error {
		m.mu.Lock()
		defer m.mu.Unlock()
		if k = m.kernels[name]; k != nil {
			return nil
		}
		symbol := m.symbol(name)
		handle, err := reclaiming(func() (driver.Function, error) { return m.cu.core.lib.ModuleGetFunction(m.handle, symbol) })
		if errors.Is(err, driver.ErrNotFound) || name == "" {
			return failure.Newf(ErrNotFound, "no such kernel%s", listing(m.Kernels()))
		} else if err != nil {
			return err
		}
		signature, inPTX := m.signatures[symbol]
		if said, ok := m.declared[symbol]; ok {
			if err := checkSizes(said, signature); err != nil && inPTX { // a driver before 12.4 cannot tell
				return err
			}
			signature = said
		}
		if k, err = m.cu.newKernel(name, handle, m.lifetime, signature); err == nil {
			m.kernels[name] = k
		}
		return err
	})
	return k, fail(fmt.Sprintf("find kernel %q", name), m, err)
}

func listing(names []string) string {
	const most = 50
	switch {
	case len(names) == 0:
		return ""
	case len(names) > most:
		names = append(names[:most:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	return "; the module has " + strings.Join(names, ", ")
}

// Kernels returns the names of the module's kernels, sorted. For a cubin on a
// driver before CUDA 12.4 it knows only those that [ModuleOptions] told of.
func (m *Module) Kernels() []string {
	var symbols []string
	if holding(m.lifetime, func() (err error) { symbols, err = m.enumerate(); return err }) != nil {
		known := maps.Clone(m.signatures)
		maps.Copy(known, m.declared)
		symbols = slices.Collect(maps.Keys(known))
	}
	aliases := make(map[string]string, len(m.names))
	for _, name := range slices.Sorted(maps.Keys(m.names)) {
		aliases[m.names[name]] = name
	}
	for i, symbol := range symbols {
		if alias, ok := aliases[symbol]; ok {
			symbols[i] = alias
		}
	}
	slices.Sort(symbols)
	return symbols
}

func (m *Module) enumerate() ([]string, error) {
	lib := m.cu.core.lib
	count, err := lib.ModuleGetFunctionCount(m.handle)
	if err != nil || count == 0 {
		return nil, err
	}
	functions := make([]driver.Function, count)
	if err := lib.ModuleEnumerateFunctions(&functions[0], count, m.handle); err != nil {
		return nil, err
	}
	names := make([]string, count)
	for i, f := range functions {
		if names[i], err = lib.FuncGetName(f); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// Global returns a view of a __device__ or __constant__ variable of m, which
// lives as long as the module. Its size must be a multiple of T's.
func Global[T any](m *Module, name string) (*Buffer[T], error) {
	op := fmt.Sprintf("find variable %q", name)
	if m == nil {
		return nil, fail(op, nil, errNil("module"))
	}
	r := memory.Region{Lifetime: m.lifetime}
	err := holding(m.lifetime, func() error {
		element, err := memory.Size[T](1)
		if err != nil {
			return err
		}
		address, size, err := m.cu.core.lib.ModuleGetGlobal(m.handle, m.symbol(name))
		switch r.Address, r.Size = uint64(address), int(size); {
		case errors.Is(err, driver.ErrNotFound):
			return failure.Newf(ErrNotFound, "no such variable")
		case err != nil:
			return err
		case r.Size%element != 0:
			return failure.Invalidf("its %d bytes are no whole number of %v", size, reflect.TypeFor[T]())
		}
		return checkAddress[T](r.Address, 1)
	})
	return newBuffer[T](r, false, fail(op, m, err))
}

// Close unloads the module once the work that uses it is complete, and ends its
// kernels and variables.
func (m *Module) Close() error { return closeObject(m.lifetime) }
