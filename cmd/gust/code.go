package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/nvrtc"
	"github.com/gustgpu/gust/launch"
)

// code is the FILE of gust run.
type code struct {
	path    string
	content []byte
	inGo    bool
	compile *nvrtc.Options // nil unless it is CUDA C++
	cu      *cuda.Context  // the context that CUDA C++ is loaded in

	runtimes []string // the runtimes that take the file, best first; nil for Go and for CUDA's code
	spirv    bool
	flags    []string // for the runtime's compiler
}

func readCode(path string, includeDirs, defines []string) (*code, error) {
	c := &code{path: path}
	extension := strings.ToLower(filepath.Ext(path))
	c.runtimes, c.spirv = runtimesFor[extension], extension == ".spv"
	switch extension {
	case ".cu":
		c.compile = &nvrtc.Options{Filename: path, IncludeDirs: includeDirs, Defines: defines}
	case ".cl", ".hip":
	case ".go":
		c.inGo = true
		if len(includeDirs)+len(defines) > 0 {
			return nil, fmt.Errorf("-I and -D are for .cu, .hip and .cl files, and %s is Go", path)
		}
	case ".ptx", ".cubin", ".fatbin", ".hsaco", ".co", ".spv":
		if len(includeDirs)+len(defines) > 0 {
			return nil, fmt.Errorf("-I and -D are for .cu, .hip and .cl files, and %s is compiled already", path)
		}
	default:
		return nil, fmt.Errorf("%s is not a .go, .ptx, .cubin, .fatbin, .cu, .hip, .hsaco, .co, .cl or .spv file", path)
	}
	var err error
	c.content, err = os.ReadFile(path)
	if err == nil && len(c.content) == 0 {
		err = fmt.Errorf("%s is empty", path)
	}
	if extension == ".cl" || extension == ".hip" {
		c.prepareSource(includeDirs, defines)
	}
	return c, err
}

// kernel is a kernel of package gust, of package cuda, or in Go.
type kernel interface{ With(args ...any) launch.Call }

// load returns the kernel of that name, which lives until dev or c is closed.
func (c *code) load(ctx context.Context, dev *gust.Device, name string, args []*argument, warnings io.Writer) (k kernel, err error) {
	if c.inGo {
		return compileGo(ctx, c.path, name, args)
	}
	symbol := name // if mangled, it tells the parameters' types
	if c.compile == nil {
		var module *gust.Module
		if module, err = dev.LoadModule(c.content, &gust.ModuleOptions{Flags: c.flags}); err == nil {
			symbol = mangled(name, module.Kernels())
			k, err = module.Kernel(symbol)
		}
	} else {
		if c.cu, err = dev.CUDA(); err != nil {
			return nil, fmt.Errorf("%s: %w", c.path, err)
		}
		var module *cuda.Module
		if module, symbol, err = c.loadCUDA(ctx, c.cu, name, warnings); err != nil {
			return nil, err // the error already names the file
		}
		k, err = module.Kernel(name)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.path, err)
	}
	return k, checkPointees(symbol, args)
}

func (c *code) Close() error {
	if c.cu == nil {
		return nil
	}
	return c.cu.Close()
}

// loadCUDA returns a module that has the kernel, if the file does, and a symbol for
// [checkPointees].
func (c *code) loadCUDA(ctx context.Context, cu *cuda.Context, kernel string, warnings io.Writer) (_ *cuda.Module, symbol string, _ error) {
	named, probe := *c.compile, probeFor(kernel)
	named.Names = []string{kernel, probe}
	program, err := nvrtc.Compile(ctx, cu.Device(), string(c.content)+probeSource, &named)
	if refusal, ok := errors.AsType[*cuda.CompileError](err); ok {
		// If the source compiles alone, the kernel's name was at fault. The name may be a
		// mangled one; if it is not, the module's error will list the kernels.
		program, err = nvrtc.Compile(ctx, cu.Device(), string(c.content), c.compile)
		if err == nil && !strings.HasPrefix(kernel, "_Z") {
			_, reason, _ := strings.Cut(refusal.Summary, "error: ")
			fmt.Fprintf(warnings, "gust: %s is not a kernel of %s in C++: %s\n", kernel, c.path, reason)
		}
	}
	if err != nil {
		return nil, "", err
	}
	if program.Log != "" {
		fmt.Fprintln(warnings, program.Log)
	}
	module, err := program.Load(cu)
	return module, cmp.Or(program.Names[probe], kernel), err
}
