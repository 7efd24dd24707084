package compiler

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/core/program"
)

func TestOptimizations(t *testing.T) {
	t.Parallel()
	const declarations = `
var _, _, _ = fmt.Sprint, atomic.AddInt32, unsafe.Sizeof(0)
//gust:nobounds
func at(x []int32, i int) *int32 { return &x[i] }`
	cases := []struct {
		body       string
		checks     int
		written    string
		has, lacks string
	}{
		{"if i := kernel.Global().X; i < len(y) { y[i] += x[i] }", 1, "y", ".loc 1 100", ".local"},
		{"for i := range x { x[i]++ }", 0, "x", "", ""},
		{"for i := range len(y) { y[i]++ }", 0, "y", "", ""},
		{"for i := len(x) - 1; i >= 0; i-- { x[i]++ }", 0, "x", "", ""},
		{"for i := 1; i < len(x)-1; i++ { x[i] = x[i-1] + x[i+1] }", 0, "x", "", ""},
		{"y = y[:len(x)]; for i, v := range x { y[i] = v }", 1, "y", "", ""},
		{"for i := range min(len(x), len(y)) { x[i] = y[i] }", 0, "x", "", ""},
		{"for i := kernel.Global().X; i < len(x); i += kernel.GridSize().X * kernel.BlockSize().X { x[i]++ }", 0, "x", "", ""},
		{"var a [2]int32; i := 2; y[0] = a[i] + *at(x, 0)", 1, "y", "", "st.global"},
		{"for range 200 { *at(x, 0) += *at(y, 0) }", 0, "x", "bra", ""},
		{"\n//gust:unroll\nfor range 200 { *at(x, 0) += *at(y, 0) }", 0, "x", "", "bra"},
		{"\n//gust:unroll 1\nfor i := range 2 { *at(x, i) = 1 }", 0, "x", "nounroll", ""},
		{"var a [128]int32; for i := range a { a[i] = *at(x, i*n) }; for i := range a { *at(y, i) = a[127-i] }", 0, "y", "", ".local"},
		{"var a [9]int32; for i := range a { for j := range i { a[i] += a[j] + *at(x, j) } }; *at(y, 0) = a[8]", 0, "y", "", ".local"},
		{"(t [500]int64, x []int64) { x[0] = t[uint8(x[0])] }", 1, "x", "cvta.param", ".local"},
		{"*at(x, n) = y[n]", 1, "x", "", ""},
		{"*at(x, 0) = *at(y, 0) / int32(n)", 1, "x", "div.s32", ""},
		{"*at(x, kernel.Thread().X/3) = 1", 0, "x", "mul.hi.u32", "div."},
		{"s := kernel.Shared[[256]int32](); s[uint8(n)] = 1; kernel.AtomicAdd(&s[n&7], 1)", 0, "", "atom.shared", "global"},
		{"*at(x, 0) = kernel.Shared[[8]int32]()[n&7]", 0, "x", "st.shared.v4", ""},
		{"*at(x, 0) = kernel.SharedUninitialized[[8]int32]()[n&7]", 0, "x", "ld.shared", "bar.sync"},
		{"_, _ = kernel.Shared[[8]int32](), len(kernel.DynamicShared[int]())", 0, "", "", "shared"},
		{"var a [8]int32; for i := range a { a[i] = *at(x, i*n) }; for i := range 7 { *at(y, i) = a[i+1] }", 0, "y", "", ".local"},
		{"p := [2][]int32{x, y}; *at(p[n&1], 0) = 1", 0, "xy", "st.global", ""},
		{"p := [2][]int32{y, y[:0]}; *at(x, 0) = *at(p[n&1], 0) + kernel.AtomicLoad(at(y, 1))", 0, "x", "", ""},
		{"(a, b *[4]float32) { *a = *b }", 1, "a", "st.global.v4", ""},
		{"(a *[3]float32) { a[0] += a[1] * a[2] }", 1, "a", "fma.rn", ".v"},
		{"(a *[3]float32) { a[0] += float32(a[1] * a[2]) }", 1, "a", "mul.rn", "fma"},
	}
	var bodies []string
	for _, c := range cases {
		bodies = append(bodies, c.body)
	}
	p := loadBodies(t, declarations, bodies)
	compiled, err := compileAll(p)
	check(t, err)
	for i, c := range cases {
		k := compiled.Kernels[slices.IndexFunc(compiled.Kernels, func(k *program.Kernel) bool { return k.Name == fmt.Sprint("K", i) })]
		lowered := lower(t, k).General
		_, code, _ := strings.Cut(lowered.Code, k.Symbol+"(")
		sites := ir.Encode(lowered.Func).Sites
		written := ""
		for _, param := range k.Params {
			if param.Written {
				written += param.Name
			}
		}
		if len(sites) != c.checks || written != c.written || !strings.Contains(code, c.has) || c.lacks != "" && strings.Contains(code, c.lacks) {
			t.Errorf("%s: it has %d checks and writes %q; want %d and %q, with %q and no %q", c.body, len(sites), written, c.checks, c.written, c.has, c.lacks)
		}
	}
	t.Run("ptxas", func(t *testing.T) { assemble(t, compiled.String(), 1) })
}
