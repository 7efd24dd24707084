package nvptx

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/target/nvptx/tensorcore"
)

// assembly writes the text of an [ir.Assembly], with registers for its arguments and its results.
func (w *writer) assembly(v *ir.Value) {
	args := make([]string, len(v.Args))
	for i, arg := range v.Args {
		args[i] = w.inRegister(arg)
	}
	text := w.f.Assembly[v.Aux]
	for {
		sign := strings.IndexAny(text, "$#")
		if sign < 0 {
			break
		}
		rest := strings.TrimLeft(text[sign+1:], "0123456789")
		n, _ := strconv.Atoi(text[sign+1 : len(text)-len(rest)])
		names := args
		if text[sign] == '#' {
			for len(w.results[v]) <= n {
				w.results[v] = append(w.results[v], w.register(ir.I32))
			}
			names = w.results[v]
		}
		w.code, text = append(append(w.code, text[:sign]...), names[n]...), rest
	}
	w.code = append(w.code, text...)
}

// declareTiles declares what code for the tensor cores refers to by name. It returns the kernel's further parameter, if it has one.
func (m *module) declareTiles(f *ir.Func) (parameter string) {
	if f.Launch != nil {
		fmt.Fprintf(&m.front, ".extern .shared .align %d .b8 %s[];\n", tensorcore.SharedAlign, tensorcore.SharedName)
	}
	if !f.Launch.HasTensorMaps() {
		return ""
	}
	return fmt.Sprintf(", .param .align %d .b8 %s[%d]", ir.TensorMapAlign, tensorcore.ParameterName, f.Launch.ParameterBytes())
}
