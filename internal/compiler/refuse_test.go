package compiler

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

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
	_, err := compileAll(p)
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
