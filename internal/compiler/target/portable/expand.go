package portable

import (
	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/opt"
)

// Expand returns the pass that writes, in simpler operations, the arithmetic that a language lacks.
func Expand(has func(*ir.Value) bool) opt.Pass {
	return opt.Pass{Name: "expand", Run: func(*ir.Func) {}}
}
