package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/backend/registry"
	"github.com/gustgpu/gust/internal/format/devcode"
)

// runtimesFor lists, by extension, the runtimes that take a file which is not CUDA's. HIP comes
// last for SPIR-V, because it takes only the SPIR-V of its own compiler.
var runtimesFor = map[string][]string{
	".cl": {"opencl"}, ".spv": {"levelzero", "opencl", "hip"},
	".hip": {"hip"}, ".hsaco": {"hip"}, ".co": {"hip"},
}

// prepareSource adds a #line directive and flags, so that a compiler which gets only the text
// can name the file in errors, and find the headers beside it.
func (c *code) prepareSource(includeDirs, defines []string) {
	if devcode.Detect(c.content) != devcode.Source { // loading will report what the file really is
		return
	}
	if bytes.Contains(c.content, []byte("include")) {
		includeDirs = append([]string{filepath.Dir(c.path)}, includeDirs...)
	}
	for _, folder := range includeDirs {
		if absolute, err := filepath.Abs(folder); err == nil { // the compiler may run in another folder
			folder = absolute
		}
		c.flags = append(c.flags, "-I"+folder)
	}
	for _, define := range defines {
		c.flags = append(c.flags, "-D"+define)
	}
	c.content = fmt.Appendf(nil, "#line 1 %q\n%s", c.path, devcode.Text(c.content))
}

// open opens the named device. If the name is vague, it opens the best device that takes c.
func (c *code) open(name string) (dev *gust.Device, err error) {
	if c.inGo {
		return gust.Open(name)
	}
	if registry.Vague(name) {
		if name, err = c.choose(name); err != nil {
			return nil, err
		}
	}
	if dev, err = gust.Open(name); err != nil {
		return nil, err
	}
	runtimes := c.runtimes
	if runtimes == nil {
		runtimes = []string{"cuda"}
		if strings.EqualFold(filepath.Ext(c.path), ".ptx") {
			runtimes = append(runtimes, "cpu")
		}
	}
	if !slices.Contains(runtimes, dev.Info().Runtime) {
		return nil, errors.Join(fmt.Errorf("%s is for %s, and cannot run on %v", c.path, strings.Join(runtimes, " or "), dev), dev.Close())
	}
	return dev, nil
}

func (c *code) choose(vague string) (string, error) {
	if c.runtimes == nil {
		candidate, err := registry.FindCUDA(vague)
		if err != nil {
			return "", err
		}
		return candidate.Info.ID, nil
	}
	var cpu string
	var reasons []error
	for _, name := range c.runtimes {
		candidates, err := registry.Of(registry.Runtimes[slices.IndexFunc(registry.Runtimes, func(r backend.Runtime) bool { return r.Name == name })])
		for _, candidate := range candidates {
			switch {
			case c.spirv && candidate.Info.Features&backend.SPIRV == 0:
				err = errors.Join(err, fmt.Errorf("%s takes no SPIR-V", candidate.Info.Name))
			case candidate.Info.GPU:
				return candidate.Info.ID, nil
			default:
				cpu = cmp.Or(cpu, candidate.Info.ID)
			}
		}
		reasons = append(reasons, fmt.Errorf("%s: %w", name, err))
	}
	if cpu == "" {
		return "", fmt.Errorf("no device takes %s:\n%w", c.path, errors.Join(reasons...))
	}
	return cpu, nil
}

// mangled returns the one kernel whose symbol is a mangling of name, or else name itself.
func mangled(name string, kernels []string) string {
	matches := slices.DeleteFunc(slices.Clone(kernels), func(kernel string) bool {
		return !strings.HasPrefix(kernel, "_Z"+strconv.Itoa(len(name))+name)
	})
	if len(matches) != 1 || slices.Contains(kernels, name) {
		return name
	}
	return matches[0]
}
