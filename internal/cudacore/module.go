package cudacore

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/format/cubin"
	"github.com/gustgpu/gust/internal/format/ptx"
)

// Module is code that is loaded in a context, and a backend.Module.
type Module struct {
	Native driver.Module
	Log    string // of the driver's compiler

	context    *Context
	names      map[string]string
	signatures map[string][]kernelcall.Param // by the name in the code
	declared   map[string][]kernelcall.Param // by the same name; the user's declarations override the PTX
}

// ModuleOptions are as package cuda documents them.
type ModuleOptions struct {
	PTX        []byte
	Signatures map[string][]kernelcall.Param
	Names      map[string]string
	JIT        JITSettings
}

// LoadModule loads PTX, a cubin or a fatbin.
func (c *Context) LoadModule(code []byte, o ModuleOptions) (*Module, error) {
	info, err := cubin.Inspect(code)
	if err != nil {
		return nil, failure.Invalidf("the %v: %w", info.Kind, err)
	}
	if info.Kind == cubin.PTX {
		code = cubin.CleanPTX(code)
		o.PTX = code
	} else if o.PTX == nil {
		o.PTX = info.PTX
	}
	if len(code) == 0 {
		return nil, failure.Invalidf("the code is empty")
	}
	m, err := c.WrapModule(0, o)
	if err == nil {
		m.Native, m.Log, err = c.load(code, o.JIT)
	}
	return m, err
}

// WrapModule describes a native module.
func (c *Context) WrapModule(handle driver.Module, o ModuleOptions) (m *Module, err error) {
	m = &Module{Native: handle, context: c, names: maps.Clone(o.Names), declared: make(map[string][]kernelcall.Param)}
	for name, params := range o.Signatures {
		m.declared[m.Symbol(name)] = params
	}
	m.signatures, err = SignaturesOf(o.PTX)
	return m, err
}

// SignaturesOf reads the kernels' parameters from text, which may be nil.
func SignaturesOf(text []byte) (map[string][]kernelcall.Param, error) {
	signatures := make(map[string][]kernelcall.Param)
	if text == nil {
		return signatures, nil
	}
	// A syntax error is left to the driver, whose log says more.
	found, err := ptx.Signatures(cubin.CleanPTX(text))
	if errors.Is(err, ptx.ErrNotPTX) {
		return nil, failure.Invalidf("the code is no cubin and no fatbin, and PTX would be UTF-8 text that starts with .version")
	}
	if errors.Is(err, ptx.ErrLimit) {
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

// Symbol returns the name in the code for a name that a user gives.
func (m *Module) Symbol(name string) string {
	if symbol, ok := m.names[name]; ok {
		return symbol
	}
	return name
}

// Handle returns the native module.
func (m *Module) Handle() uintptr { return uintptr(m.Native) }

// Kernel finds a kernel, and loads it.
func (m *Module) Kernel(name string) (*kernelcall.Kernel, error) {
	symbol := m.Symbol(name)
	handle, err := Reclaiming(func() (driver.Function, error) { return m.context.Lib.ModuleGetFunction(m.Native, symbol) })
	if errors.Is(err, driver.ErrNotFound) || name == "" {
		return nil, failure.Newf(failure.ErrNotFound, "no such kernel%s", listing(m.Kernels()))
	} else if err != nil {
		return nil, Failed("cuModuleGetFunction", err)
	}
	params, inPTX := m.signatures[symbol]
	if said, ok := m.declared[symbol]; ok {
		if err := CheckSizes(said, params); err != nil && inPTX { // a driver before 12.4 cannot tell
			return nil, err
		}
		params = said
	}
	k, err := m.context.NewKernel(name, handle, params)
	if err != nil {
		return nil, err
	}
	return k.Common(), nil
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

// Kernels returns the names of the module's kernels, sorted.
func (m *Module) Kernels() []string {
	symbols, err := m.enumerate()
	if err != nil { // a driver before 12.4
		return m.DescribedKernels()
	}
	return m.namesOf(symbols)
}

// DescribedKernels is [Module.Kernels] without the driver, from the PTX and the options.
func (m *Module) DescribedKernels() []string {
	known := maps.Clone(m.signatures)
	maps.Copy(known, m.declared)
	return m.namesOf(slices.Collect(maps.Keys(known)))
}

func (m *Module) namesOf(symbols []string) []string {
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
	lib := m.context.Lib
	count, err := lib.ModuleGetFunctionCount(m.Native)
	if err != nil || count == 0 {
		return nil, err
	}
	functions := make([]driver.Function, count)
	if err := lib.ModuleEnumerateFunctions(&functions[0], count, m.Native); err != nil {
		return nil, err
	}
	names := make([]string, count)
	for i, f := range functions {
		names[i], err = lib.FuncGetName(f)
		if err != nil {
			return nil, err
		}
	}
	return names, nil
}

// Close unloads the module.
func (m *Module) Close() {
	m.context.BetweenCaptures(func() { _ = m.context.Lib.ModuleUnload(m.Native) })
}
