// Package nvptx is the back end for NVIDIA's devices: it writes optimized kernels as PTX.
package nvptx

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/core/program"
)

// Every driver since CUDA 11 takes this version of PTX. The target is the first with
// independent thread scheduling, which lets one thread of a warp stop at a failed check.
const header = ".version 7.0\n.target sm_70\n.address_size 64\n"

// module is the state for the PTX of one package.
type module struct {
	keys      map[*program.Site]uint64
	files     map[string]int
	symbols   map[*ir.Symbol]string
	dynamic   bool
	functions string
	front     strings.Builder // the declarations
}

// Write returns the PTX for the kernels of p, whose code is in funcs. Every site that a
// function uses must be listed in the Sites of its kernel.
func Write(p *program.Program, funcs []*ir.Func) string {
	m := &module{keys: map[*program.Site]uint64{}, files: map[string]int{}, symbols: map[*ir.Symbol]string{}}
	for _, k := range p.Kernels {
		for _, site := range k.Sites {
			m.keys[site] = p.Key(len(m.keys))
		}
	}
	var bodies strings.Builder
	for i, f := range funcs {
		m.kernel(&bodies, p.Kernels[i], f)
	}
	return header + m.front.String() + m.functions + bodies.String()
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_./+-]`)

func (m *module) file(name string) int {
	if m.files[name] == 0 {
		m.files[name] = len(m.files) + 1
		fmt.Fprintf(&m.front, ".file %d \"%s\"\n", m.files[name], unsafeInName.ReplaceAllString(name, "_"))
	}
	return m.files[name]
}

// table returns the name of a table. It is in global memory, since threads that read
// different places of constant memory take turns.
func (m *module) table(s *ir.Symbol) string {
	if m.symbols[s] == "" {
		m.symbols[s] = fmt.Sprintf("table%d", len(m.symbols))
		fmt.Fprintf(&m.front, ".global .align %d .b8 %s[%d]", s.Align, m.symbols[s], max(1, s.Size))
		data := bytes.TrimRight(s.Data, "\x00")
		if len(data) > 0 {
			separator := " = {"
			for i, b := range data {
				if i%32 == 0 {
					separator += "\n\t"
				}
				fmt.Fprintf(&m.front, "%s%d", separator, b)
				separator = ","
			}
			m.front.WriteString("}")
		}
		m.front.WriteString(";\n")
	}
	return m.symbols[s]
}

func (m *module) dynamicShared() string {
	if !m.dynamic {
		m.dynamic = true
		m.front.WriteString(".extern .shared .align 16 .b8 dynamic[];\n")
	}
	return "dynamic"
}
