package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/nvrtc"
)

// code is the FILE of gust run.
type code struct {
	path    string
	content []byte
	compile *nvrtc.Options // nil unless it is CUDA C++
}

func readCode(path string, includeDirs, defines []string) (*code, error) {
	c := &code{path: path}
	switch strings.ToLower(filepath.Ext(path)) {
	case ".cu":
		c.compile = &nvrtc.Options{Filename: path, IncludeDirs: includeDirs, Defines: defines}
	case ".ptx", ".cubin", ".fatbin":
		if len(includeDirs)+len(defines) > 0 {
			return nil, fmt.Errorf("-I and -D are for .cu files, and %s is compiled already", path)
		}
	default:
		return nil, fmt.Errorf("%s is not a .ptx, .cubin, .fatbin or .cu file", path)
	}
	var err error
	if c.content, err = os.ReadFile(path); err == nil && len(c.content) == 0 {
		err = fmt.Errorf("%s is empty", path)
	}
	return c, err
}

// load returns a module that has the kernel, if the file does.
func (c *code) load(ctx context.Context, cu *cuda.Context, kernel string, warnings io.Writer) (*cuda.Module, error) {
	if c.compile == nil {
		module, err := cu.LoadModule(c.content, nil)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.path, err)
		}
		return module, nil
	}
	named := *c.compile
	named.Names = []string{kernel}
	program, err := nvrtc.Compile(ctx, cu.Device(), string(c.content), &named)
	if refusal, ok := errors.AsType[*cuda.CompileError](err); ok {
		// If the source compiles alone, the name was at fault. It may be a mangled
		// one, and otherwise the module can say which kernels there are.
		program, err = nvrtc.Compile(ctx, cu.Device(), string(c.content), c.compile)
		if err == nil && !strings.HasPrefix(kernel, "_Z") {
			_, reason, _ := strings.Cut(refusal.Summary, "error: ")
			fmt.Fprintf(warnings, "gust: %s is not a kernel of %s in C++: %s\n", kernel, c.path, reason)
		}
	}
	if err != nil {
		return nil, err
	}
	if program.Log != "" {
		fmt.Fprintln(warnings, program.Log)
	}
	return program.Load(cu)
}
