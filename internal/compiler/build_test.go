package compiler

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/gustgpu/gust/internal/compiler/front"
	"github.com/gustgpu/gust/internal/core/program"
)

func TestGeneratedFiles(t *testing.T) {
	needGo(t)
	t.Parallel()
	files, err := Build(t.Context(), "../..", "./...")
	check(t, err)
	if len(files) == 0 {
		t.Fatal("the module has no kernels")
	}
	for _, file := range files {
		if file.Stale() {
			t.Errorf("%s is stale: run go tool gust build ./...", file.Path)
		}
		t.Run("ptxas", func(t *testing.T) { assemble(t, strings.Split(string(file.Content), "`")[1]) })
	}
}

func TestProgramsDoNotLinkTheCompiler(t *testing.T) {
	needGo(t)
	deps, err := exec.Command("go", "list", "-deps", "../../cuda", "../../examples/saxpy").Output()
	check(t, err)
	if text := string(deps); strings.Contains(text, "x/tools") || strings.Contains(text, "internal/compiler") || !strings.Contains(text, "internal/core/program") {
		t.Errorf("the dependencies are:\n%s", deps)
	}
}

// loadBodies loads a package with a kernel K0, K1 and so on for each body, on lines 100,
// 101 and so on.
func loadBodies(t *testing.T, declarations string, bodies []string) *packages.Package {
	t.Helper()
	needGo(t)
	text := `package p; import ("fmt"; "sync/atomic"; "unsafe"; "github.com/gustgpu/gust/kernel")` + "\n" + declarations
	for i, body := range bodies {
		if !strings.HasPrefix(body, "(") {
			body = "(x, y []int32, n int) {" + body + "}"
		}
		text += fmt.Sprintf("\n//gust:kernel\nfunc /*line k.go:%d:1*/ K%d%s\n", 100+i, i, body)
	}
	path := filepath.Join(t.TempDir(), "k.go")
	check(t, os.WriteFile(path, []byte(text), 0o666))
	loaded, err := load(t.Context(), "", front.LoadMode, false, nil, path)
	check(t, err)
	return loaded[0]
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	const declarations = `
var set, computed, fixed = [2]int{1, 2}, fmt.Sprint(1), [2]int{1, 2}
var flags struct{ n int }
func init() { set[0] = 3; _ = &flags.n; undefinedCall() }
func outer(n int) int { return inner(n) }
func inner(n int) int { return map[int]int{}[n] }
func fib(n int) int { if n < 2 { return n }; return fib(n-1) + fib(n-2) }
func external()
func twice(f func()) { f(); f() }
func often(f func()) { twice(func() { twice(func() { twice(func() { twice(f) }) }) }) }
type shape interface{ area() int }
type square int
func (s square) area() int { return int(s) }
func (s square) String() string { return "square" }
var failed error`
	cases := [][2]string{
		{"x[outer(n)]++", "k.go:7:43: a kernel cannot use a map; use an array|in inner, called at|k.go:6:37|in outer, called at|in kernel K0"},
		{"c := make(chan int); c <- 1", "cannot use a channel; threads"},
		{"go outer(1)", "cannot start a goroutine; launch more threads"},
		{"defer outer(1)", "cannot defer"},
		{"var s shape = square(n); x[s.area()]++", "cannot use an interface; use a concrete type"},
		{"copy(x, make([]int32, n))", "on the heap|slice an array"},
		{"x = append(x, 1)", "on the heap, as append"},
		{"var p *int; for i := range n { v := i; if p == nil { p = &v }; x[*p]++ }", "outlives a round of the loop"},
		{"var p [4]*int; for i := range n { p[i&3] = new(int) }; *p[n] += *p[0]", "outlives a round of the loop"},
		{"x[fib(n)]++", "cannot use recursion, as fib does"},
		{"external()", "external has no body in Go"},
		{"fmt.Println(n)", "cannot call fmt.Println; use kernel.Printf"},
		{"atomic.AddInt32(&x[0], 1)", "atomic functions of package kernel"},
		{"*(*int8)(unsafe.Pointer(&x[0]))++", "cannot use unsafe.Pointer"},
		{"f := fib; if n > 0 { f = outer }; x[f(1)]++", "must know each function"},
		{"x[set[n]]++", "the variable set, which may be changed at"},
		{"x[flags.n]++", "the variable flags, which may be changed at"},
		{"x[len(computed)]++", "is not initialized with constants"},
		{"p := &fixed[n]; *p = 1", "cannot write to the package's variable fixed"},
		{"var v int32; x[0] = kernel.AtomicAdd(&v, 1)", "a thread's own variable"},
		{"kernel.Shared[[1 << 14]int]()[n]++", "static shared memory; use kernel.DynamicShared"},
		{"*kernel.Shared[[]int32]() = x", "shared memory cannot hold a []int32"},
		{"var a [1 << 40]int32; a[n]++; x[0] = a[x[1]]", "a thread's variables take more than"},
		{`kernel.Printf("%v", x)`, "cannot print a []int32"},
		{`kernel.Printf("%v", &n)`, "cannot print a *int"},
		{`kernel.Printf("%x", [33]byte{})`, "more than 32 elements"},
		{`kernel.Printf("%v", [1 << 30]struct{}{})`, "cannot print a [1073741824]struct{}"},
		{`kernel.Printf("%s", "abc"[n:])`, "a string that a kernel prints must be a constant"},
		{`kernel.Printf("abc"[n:])`, "the format must be a constant"},
		{`kernel.Printf("%v", failed)`, "cannot print failed, which is an interface"},
		{`kernel.Printf("%[2]d", n)`, `"%[2]d" is not a well-formed verb`},
		{`kernel.Printf("100%")`, `"%" is not a well-formed verb`},
		{`kernel.Printf("%v", [1]square{})`, "%v would call the method p.square.String; change the verb, or convert"},
		{`kernel.Printf("%T", struct{ square }{})`, "the name of a generic or embedding type"},
		{`x[len("a"[:n] + "b")]++`, "cannot join or compare strings"},
		{"x[0] = n", "cannot use n"},
		{"often(func() { often(func() { x[0]++ }) }); " + strings.Repeat("often(func() { often(func() { x[0]++ }) }); ", 200), "more than 200000 operations"},
		{"(x [][]int) {}", "the host cannot pass a []int"},
		{"(s string) {}", "the host cannot pass a string"},
		{"(a [1000]int) {}", "pass a pointer"},
		{"(e struct{}) {}", "has no size"},
		{"() int { return 1 }", "cannot have results"},
	}
	var bodies []string
	for _, c := range cases {
		bodies = append(bodies, c[0])
	}
	p := loadBodies(t, declarations, bodies)
	kernels, err := kernelsIn(p, p.Syntax)
	check(t, err)
	_, err = compile(p, kernels)
	if err == nil {
		t.Fatal("nothing was refused")
	}
	var messages []string
	for _, each := range err.(interface{ Unwrap() []error }).Unwrap() {
		messages = append(messages, each.Error())
	}
	for i, c := range cases {
		n := slices.IndexFunc(messages, func(m string) bool { return strings.HasSuffix(m, fmt.Sprint("in kernel K", i)) })
		for want := range strings.SplitSeq(fmt.Sprintf("%s|k.go:%d:", c[1], 100+i), "|") {
			if n < 0 || !strings.Contains(messages[n], want) {
				t.Errorf("%.80s: no %q in %q", c[0], want, messages[max(n, 0):n+1])
			}
		}
	}
}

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
		{"*at(x, n) = y[n]", 1, "x", "", ""},
		{"*at(x, 0) = *at(y, 0) / int32(n)", 1, "x", "div.s32", ""},
		{"*at(x, kernel.Thread().X/3) = 1", 0, "x", "div.u32", "div.s64"},
		{"s := kernel.Shared[[256]int32](); s[uint8(n)] = 1; kernel.AtomicAdd(&s[n&7], 1)", 0, "", "atom.shared", "global"},
		{"*at(x, 0) = kernel.Shared[[8]int32]()[n&7]", 0, "x", "st.shared.v4", ""},
		{"*at(x, 0) = kernel.SharedUninitialized[[8]int32]()[n&7]", 0, "x", "ld.shared", "bar.sync"},
		{"_, _ = kernel.Shared[[8]int32](), len(kernel.DynamicShared[int]())", 0, "", "", "shared"},
		{"var a [8]int32; for i := range a { a[i] = *at(x, i*n) }; for i := range 7 { *at(y, i) = a[i+1] }", 0, "y", "", ".local"},
		{"p := [2][]int32{x, y}; *at(p[n&1], 0) = 1", 0, "xy", "st.global", ""},
		{"p := [2][]int32{y, y[:0]}; *at(x, 0) = *at(p[n&1], 0) + kernel.AtomicLoad(at(y, 1))", 0, "x", "", ""},
		{"(a, b *[4]float32) { *a = *b }", 1, "a", "st.global.v4.f32", ""},
		{"(a *[3]float32) { a[0] += a[1] * a[2] }", 1, "a", "fma.rn", ".v"},
		{"(a *[3]float32) { a[0] += float32(a[1] * a[2]) }", 1, "a", "mul.rn", "fma"},
	}
	var bodies []string
	for _, c := range cases {
		bodies = append(bodies, c.body)
	}
	p := loadBodies(t, declarations, bodies)
	kernels, err := kernelsIn(p, p.Syntax)
	check(t, err)
	compiled, err := compile(p, kernels)
	check(t, err)
	for i, c := range cases {
		k := compiled.Kernels[slices.IndexFunc(compiled.Kernels, func(k *program.Kernel) bool { return k.Name == fmt.Sprint("K", i) })]
		_, code, _ := strings.Cut(compiled.Code[program.PTX], k.Symbol+"(")
		code, _, _ = strings.Cut(code, "\n}")
		written := ""
		for _, param := range k.Params {
			if param.Written {
				written += param.Name
			}
		}
		if len(k.Sites) != c.checks || written != c.written || !strings.Contains(code, c.has) || c.lacks != "" && strings.Contains(code, c.lacks) {
			t.Errorf("%s: it has %d checks and writes %q; want %d and %q, with %q and no %q", c.body, len(k.Sites), written, c.checks, c.written, c.has, c.lacks)
		}
	}
	t.Run("ptxas", func(t *testing.T) { assemble(t, compiled.String()) })
}
