package compiler

import (
	"cmp"
	"errors"
	"fmt"
	"go/types"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gustgpu/gust/internal/compiler/front"
	"github.com/gustgpu/gust/internal/core/program"
	"github.com/gustgpu/gust/internal/testing/comparison"
)

// printedTypes starts a program that has a list of cases, and writes what each gives with
// n as 3. Each method that package fmt calls leaves a mark, whatever becomes of its text.
const printedTypes = `package main

import ("encoding/gob"; "errors"; "fmt"; "image/color"; "math"; "math/bits"; "os"; "github.com/gustgpu/gust/kernel")

var called bool

func mark() string { called = true; return "mark" }

type (
	level int8
	octet uint8
	ratio float32
	flag bool
	label string
	wave complex64
	digest [3]byte
	alias = level
	point struct { X, y int16 }
	pair[A, B any] struct { First A; Second B }
	stringer uint8
	failure int
	formatter float32
	goStringer uint16
	byPointer int
	lookalike int
	inner struct { H kernel.Half; s stringer }
	outer struct { inner; B kernel.BFloat16; hidden [1]kernel.Half }
	promoting struct { stringer }
	plainHalf kernel.Half
)

func (stringer) String() string { return mark() }
func (failure) Error() string { return mark() }
func (formatter) Format(fmt.State, rune) { mark() }
func (goStringer) GoString() string { return mark() }
func (*byPointer) String() string { return mark() }
func (lookalike) String(int) string { return mark() }

func local[T any](x T) (result struct{ V T }) { result.V = x; return result }

var errConstant, errComputed = errors.New("100% broken"), errors.New(os.Args[0])
var _, _, _ = color.RGBA{}, math.Inf, bits.Len

func main() {
	var texts []string
	for _, f := range cases {
		called = false
		text := f(3)
		if called { text = "` + callsMethod + `" }
		texts = append(texts, text)
	}
	gob.NewEncoder(os.Stdout).Encode(texts)
}
`

const callsMethod = "calls a method"

var printedIntegers = []string{
	"n", "-n", "n*4", "0*n", "int8(-40*n)", "uint8(n+62)", "int16(n)", "uint16(n*700)", "rune(n+0x4e16)", "uint32(n)<<30",
	"int64(n)<<62", "^uint64(n)", "uint(n)", "uintptr(n)", "level(n)", "alias(-n)", "octet(n)", "7", "'x'", "stringer(n)",
}

var printedValues = append([]string{
	"n > 2", "flag(n < 0)", "float32(n)/7", "float64(n)*1e20", "float64(-n)/1e7", "ratio(n)", "math.Inf(-n)", "math.NaN()", "2.5",
	"complex(float32(n), -0.1)", "complex(0.5, float64(n))", "wave(1i)", `"a%d\"é\x00"`, `""`, `label("tag")`,
	"kernel.HalfOf(float32(n)/10)", "kernel.BFloat16Of(-float32(n)*1e30)", "[2]kernel.Half{1: kernel.HalfOf(1.5)}", "plainHalf(kernel.HalfOf(2))",
	"[4]byte{'g', 'o', byte(n), 0xfe}", "[0]byte{}", "digest{1, byte(n), 200}", "[2]octet{65, 66}", "[2]stringer{67, 68}", "[2][2]byte{{1, 2}, {3, 4}}",
	"[3]int{n, -n}", "[2]bool{true}", "[2]struct{}{}", "[2]complex128{2i}", "[32]uint8{31: 9}",
	"point{1, int16(-n)}", "kernel.Dim{X: n}", "color.Gray16{9}", "struct{}{}", "struct{ A byte `k:\"v\"`; b [1]rune; _ bool }{A: 1}",
	"pair[byte, [2]float32]{First: 4}", "struct{ A, _ int8; _ [1]point }{1, 2, [1]point{{3, 4}}}", "local(level(n))", "nested{n}",
	"failure(n)", "formatter(n)", "goStringer(n)", "byPointer(n)", "lookalike(n)", "promoting{5}",
	"outer{inner{kernel.HalfOf(0.25), 2}, kernel.BFloat16Of(3), [1]kernel.Half{kernel.HalfOf(1)}}",
	"struct{ F formatter }{1}", "struct{ f formatter; e [1]failure }{}",
}, printedIntegers...)

// randomPrintf returns the arguments of a call whose verbs are well formed, though they
// need not suit the operands, or be as many.
func randomPrintf(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var format string
	var operands []string
	index := func() string {
		if len(operands) == 0 || random.IntN(12) > 0 {
			return ""
		}
		return fmt.Sprintf("[%d]", 1+random.IntN(len(operands)))
	}
	size := func() string {
		if random.IntN(3) > 0 {
			return pick("1", "3", "12")
		}
		operands = append(operands, pick(pick(printedIntegers...), pick(printedIntegers...), "n", "ratio(n)"))
		return index() + "*"
	}
	for range 1 + random.IntN(3) {
		format += pick("", " ", "é|") + "%" + pick("", "", "+", "#", "#") + pick("", "", "", "-", "0", " ", "+", "0-")
		if random.IntN(3) == 0 {
			format += size()
		}
		if random.IntN(4) == 0 {
			format += "."
			if random.IntN(4) > 0 {
				format += size()
			}
		}
		format += index() + pick(strings.Split("vvvvvvvvddssxxXqqTTtbcoOUeEfFgGpwz世%", "")...)
		if random.IntN(20) > 0 {
			operands = append(operands, pick(printedValues...))
		}
	}
	return strings.Join(append([]string{fmt.Sprintf("%q", format)}, operands...), ", ")
}

// inBothWays returns what each function body returns on the host, and a set with a launch of one
// thread for each statement. A statement that is refused has an error, and its case no kernel.
func inBothWays(t *testing.T, name string, bodies, statements []string) (texts []string, set *comparison.Set, refusals []error) {
	t.Helper()
	const start = "type nested struct{ N int }; _ = nested{}; "
	source := printedTypes + "var cases = []func(int) string{\n"
	for _, body := range bodies {
		source += "func(n int) (text string) { " + start + body + " },\n"
	}
	source += "}\n"
	for i, statement := range statements {
		source += fmt.Sprintf("//gust:kernel\nfunc K%06d(_, _ []uint64, n int) { %s%s }\n", i, start, statement)
	}
	file := scratch(t, source)[0]
	runAsGo(t, &texts, file)

	loaded, err := load(t.Context(), "", front.LoadMode, false, nil, file)
	check(t, err)
	kernels, err := kernelsIn(loaded[0], loaded[0].Syntax)
	check(t, err)
	parsed, err := front.NewSource(loaded[0])
	check(t, err)
	accepted := slices.DeleteFunc(slices.Clone(kernels), func(k *types.Func) bool {
		_, err := optimized(parsed, k)
		refusals = append(refusals, err)
		return err != nil
	})
	compiled, err := compile(loaded[0], accepted, true)
	check(t, err)
	set = &comparison.Set{Name: name, Program: compiled.String(), Prints: slices.ContainsFunc(compiled.Kernels, (*program.Kernel).Prints)}
	for i, k := range kernels {
		set.Cases = append(set.Cases, oneThread(statements[i], slices.Index(accepted, k), 3))
	}
	return texts, set, refusals
}

func oneThread(name string, kernel, n int) comparison.Case {
	return comparison.Case{Name: name, Kernel: kernel, Blocks: 1, Block: [3]int{1, 1, 1}, N: n}
}

// A call is refused if fmt calls one of the program's methods, and otherwise prints
// what fmt does.
func TestPrintfAgreesWithFmt(t *testing.T) {
	runOrRecord(t, once(t, "printf", printfCalls))
}

func printfCalls(t *testing.T) *comparison.Set {
	var arguments []string
	for _, value := range printedValues {
		arguments = append(arguments, `"%v %+[1]v %[1]x", `+value, `"%T %#[1]v %[1]d", `+value)
	}
	random := rand.New(rand.NewPCG(*firstSeed, 0))
	for range 3 * *kernelCount {
		arguments = append(arguments, randomPrintf(random))
	}
	var bodies, statements []string
	for _, list := range arguments {
		bodies, statements = append(bodies, "return fmt.Sprintf("+list+")"), append(statements, "kernel.Printf("+list+")")
	}
	texts, set, refusals := inBothWays(t, "printf", bodies, statements)
	return set.Only(func(i int, c *comparison.Case) bool {
		c.Text = texts[i]
		wrongly := refusals[i] != nil && !strings.Contains(refusals[i].Error(), "would call the method")
		if wrongly || (refusals[i] != nil) != (texts[i] == callsMethod) {
			t.Errorf("%s gives %.300q in Go, and the compiler's error is %v", statements[i], texts[i], refusals[i])
		}
		return refusals[i] == nil
	})
}

func TestPrintlnCallsNoMethod(t *testing.T) {
	_, set, refusals := inBothWays(t, "println", nil, []string{`print(stringer(n), "%", 0.5); println(); println(failure(-n), n > 2, 'a', 2i)`})
	check(t, refusals[0])
	set.Cases[0].Text = "3%0.5\n-3 true 97 (0+2i)\n"
	runOrRecord(t, set)
}

func TestPanicReasons(t *testing.T) {
	t.Parallel()
	runOrRecord(t, once(t, "panics", panicReasons))
}

func panicReasons(t *testing.T) *comparison.Set {
	// Where no reason is given, it has the value as fmt prints it.
	cases := [][2]string{
		{"^uint64(n)"}, {"level(-n)"}, {"float32(n)/7"}, {"n > 2"}, {"complex(0.5, float64(n))"}, {`label("5%")`},
		{"point{1, int16(n)}"}, {"kernel.HalfOf(0.1)"}, {"errConstant"},
		{"stringer(n)", "panic with a value of type stringer"},
		{"failure(n)", "panic with a value of type failure"},
		{"[3]int{n}", "panic with a value of type [3]int"},
		{`"abcde"[n:]`, "panic with a value of type string"},
		{"&n", "panic with a value of type *int"},
		{"errComputed", "panic with the value of errComputed"},
	}
	var bodies, statements []string
	for _, c := range cases {
		bodies, statements = append(bodies, `return fmt.Sprintf("panic: %v", `+c[0]+")"), append(statements, "panic("+c[0]+")")
	}
	texts, set, refusals := inBothWays(t, "panics", bodies, statements)
	check(t, errors.Join(refusals...))
	for i, c := range cases {
		set.Cases[i].Panics = map[int]comparison.Panic{0: {Reason: cmp.Or(c[1], texts[i])}}
	}
	return set
}
