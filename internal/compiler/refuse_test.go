package compiler

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gustgpu/gust/internal/testing/comparison"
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
var failed error
func meet(n int) { if n > 0 { kernel.Sync(); meet(n-1) } }
type node struct{ next *node }
func list(n int) *node { if n == 0 { return nil }; return &node{list(n-1)} }
func attach(n int, to *node) { if n > 0 { to.next = new(node); attach(n-1, to.next) } }
func keep(n int, up *int) int { var last *int; for i := range n { v := i; if last == nil { last = &v }; *up += keep(i, last) }; return *up }`
	cases := [][2]string{
		{"x[outer(n)]++", "k.go:7:43: a kernel cannot use a map; use an array|in inner, called at|k.go:6:37|in outer, called at|in kernel K0"},
		{"c := make(chan int); c <- 1", "cannot use a channel; threads"},
		{"go outer(1)", "cannot start a goroutine; launch more threads"},
		{"for range n { defer twice(nil) }", "cannot defer a call in a loop or under a condition; defer a function literal"},
		{"if n > 0 { defer twice(nil) }", "cannot defer a call in a loop or under a condition"},
		{"defer fib(1)", "one that has results"},
		{"defer func() { recover() }()", "cannot recover"},
		{"var all [4]shape; for i := range n { all[i&3] = square(i) }; x[all[n].area()]++", "outlives a round of the loop"},
		{"copy(x, make([]int32, n))", "on the heap|at most 256 elements; slice an array"},
		{"var s []int32; for range n { s = append(s, 1) }; copy(x, s)", "a nil slice that grows in a loop; start from array[:0]"},
		{"(b []byte) { s := string(b); b[0]++; b[1] = s[0] }", "on the heap"},
		{"var p *int; for i := range n { v := i; if p == nil { p = &v }; x[*p]++ }", "outlives a round of the loop"},
		{"var p [4]*int; for i := range n { p[i&3] = new(int) }; *p[n] += *p[0]", "outlives a round of the loop"},
		{"meet(n)", "a recursive function cannot use a barrier|in meet, called at"},
		{"if list(n).next != nil { x[0]++ }", "may outlive a call of a recursive function"},
		{"var first node; attach(n, &first); if first.next.next != nil { x[0]++ }", "may outlive a call of a recursive function"},
		{"x[keep(n, &n)]++", "may outlive a call of a recursive function"},
		{"external()", "external has no body in Go"},
		{"fmt.Println(n)", "cannot call fmt.Println; use kernel.Printf"},
		{"var v atomic.Value; v.Store(n)", "cannot use an atomic.Value"},
		{`x[len(fmt.Errorf("%d", n).Error())]++`, "cannot read the message of an error from fmt.Errorf"},
		{"*(*int8)(unsafe.Pointer(uintptr(n)))++", "cannot make a pointer of an integer"},
		{"p := uintptr(unsafe.Pointer(&x[0])); for range n { *(*int8)(unsafe.Pointer(p))++; p = uintptr(unsafe.Pointer(&y[0])) }", "cannot make a pointer of an integer"},
		{"h := [3]uintptr{uintptr(unsafe.Pointer(&n)), 1, 1}; (*(*[]int)(unsafe.Pointer(&h)))[0]++", "both a number and a pointer"},
		{"**(**int)(unsafe.Pointer(&x[0]))++", "both a number and a pointer"},
		{"var s shape = square(n); x[*(*int)(unsafe.Pointer(&s))]++", "cannot look inside an interface"},
		{"p := &fixed[n]; *p = 1", "cannot write to the package's variable fixed"},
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
		{`s := ""; for range n { s += "b" }; x[s[0]]++`, "on the heap"},
		{"x[0] = n", "cannot use n"},
		{"often(func() { often(func() { x[0]++ }) }); " + strings.Repeat("often(func() { often(func() { x[0]++ }) }); ", 200), "more than 200000 operations"},
		{"(x [][]int) {}", "the host cannot pass a []int"},
		{"(s string) {}", "the host cannot pass a string"},
		{"(a [1000]int) {}", "pass a pointer"},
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

func TestRefusalInLibrary(t *testing.T) {
	t.Parallel()
	const declarations = `import "strings"
func words(text []byte) int { return len(strings.Fields(string(text))) }
var _, _, _, _ = fmt.Sprint, kernel.Sync, atomic.AddInt32, unsafe.Sizeof(0)`
	_, err := compileAll(loadBodies(t, declarations, []string{"(text []byte, n *int) { *n = words(text) }"}))
	want := regexp.MustCompile(`k.go:3:\d+: strings.Fields cannot run in a kernel \(in strings.Fields\w* at strings.go:\d+, .*heap.*\); range over strings.FieldsSeq\n\tin words, called at .*k.go:100:`)
	if err == nil || !want.MatchString(err.Error()) {
		t.Errorf("the error is %v", err)
	}
}

// TestLimitsFault checks what Go can do and a thread cannot, where only running it can tell.
func TestLimitsFault(t *testing.T) {
	t.Parallel()
	runOrRecord(t, once(t, "limits", limits))
}

func limits(t *testing.T) *comparison.Set {
	const declarations = `
func depth(n int) int { if n == 0 { return 0 }; return depth(n-1) + 1 }
type shape interface{ area() int }
func fail(n int) { panic(fmt.Sprintf("%d, %d and %d", n, n, n)) }
var _, _, _ = kernel.Sync, atomic.AddInt32, unsafe.Sizeof(0)`
	cases := []struct {
		body, reason string
		first        uint64 // x[0] and x[1] afterwards
	}{
		{"x[0] = int32(depth(n + 1020))", "", 1024},
		{"x[0] = int32(depth(n + 1021))", "stack overflow: the recursion is more than 1024 calls deep", 0},
		{"x = append(x[:n], 1)", "append needs a capacity of 5, and a kernel cannot grow the slice beyond 4", 0},
		{"var s shape; x[0] = int32(s.area())", "nil pointer dereference", 0},
		{"var v any = n; x[0] = v.(int32)", "interface conversion: any is not int32", 0},
		{"var f [2]func(); f[n&1]()", "call of a nil function", 0},
		{"atomic.AddInt32((*int32)(unsafe.Add(unsafe.Pointer(&x[0]), n)), 1)", "", 1 << 32},
		{"atomic.AddInt32((*int32)(unsafe.Add(unsafe.Pointer(&x[0]), n+1)), 1)", "misaligned pointer conversion", 0},
		{"fail(n)", "panic: %d, %d and %d", 0},
	}
	var bodies []string
	for _, c := range cases {
		bodies = append(bodies, "(_, out []uint64, n int) { x := unsafe.Slice((*int32)(unsafe.Pointer(&out[0])), 4); _ = x; "+c.body+" }")
	}
	compiled, err := compileAll(loadBodies(t, declarations, bodies))
	check(t, err)
	set := &comparison.Set{Name: "limits", Program: compiled.String()}
	for i, c := range cases {
		launch := oneThread(c.body, i, 4)
		launch.Out = []uint64{c.first, 0}
		if c.reason != "" {
			launch.Panics = map[int]comparison.Panic{0: {Reason: c.reason}}
		}
		set.Cases = append(set.Cases, launch)
	}
	return set
}
