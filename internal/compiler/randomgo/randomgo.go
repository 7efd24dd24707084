// Package randomgo writes random functions in the part of Go that kernels can use, for
// comparing gust's compiler with Go's.
//
// The functions end, and their results are those that Go's specification fixes: no
// product can be fused, no conversion is out of range, and a NaN's bits never show. They
// index and divide carelessly now and then, so that some calls panic.
package randomgo

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// Prelude declares what the functions use. It follows the package clause.
const Prelude = `
import (
	"math"
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/gustgpu/gust/kernel"
)

type record struct {
	n int32
	b [3]uint8
	f float32
	w int
}

func (r record) sum() int { return int(r.n) + int(r.b[1]) + r.w }

func (r *record) bump(by int) (old int32, even bool) {
	old, r.n = r.n, r.n+int32(by)
	return old, old%2 == 0
}

var table = [8]int16{-32768, 7, 300, -1, 5: 32767, 12}

func choose[T any](c bool, a, b T) T {
	if c {
		return a
	}
	return b
}

func whole[T float32 | float64](x, limit T) T { return choose(x > 0 && x < limit, x, 3) }

func show(x float64) uint64 { return choose(x == x, math.Float64bits(x), 1) }

func show32(x float32) uint32 { return choose(x == x, math.Float32bits(x), 1) }

func bytesOf(words []uint64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 8*len(words))
}

var _, _, _ = bits.Len, atomic.AddInt32, kernel.Abs
` + dynamicPrelude

// Outputs is the least length of a function's out.
const Outputs = 8

// Needs says what a function may ask of a device.
type Needs bool

// A function that needs little has no float64, and no atomic operation on 64 bits.
const (
	Anything Needs = false
	Little   Needs = true
)

// Function returns the source of a func(t int, in, out []uint64), which reads in and
// writes out. The same seed gives the same function.
func Function(name string, seed uint64, needs Needs) string {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0x67757374)), needs: needs, budget: 4 + int(seed%7)}
	g.line("func %s(t int, in, out []uint64) {", name)
	g.variables = []variable{{name: "t", typ: "int", counter: true}}
	for i, typ := range []string{"int", g.integer(), g.integer(), g.number(), g.number()} {
		g.declare(typ, convert(typ, fmt.Sprintf("in[(t*%d+%d)%%len(in)]", 1+2*g.IntN(8), i)))
	}
	g.element = g.integer()
	g.line("var array [%d]%s\nvar r, other record\npart, p := array[:], &r.w", pick(g, 4, 5, 8, 8, 16, 40), g.element)
	g.line("words := in[t&7:]\n_, _, _, _ = part, p, words, other")
	g.line("for i := range array {\narray[i] = %s(in[(t+i)&31])\n}", g.element)
	for g.budget > 0 {
		g.statement(0)
	}
	for _, v := range g.variables {
		g.output(v.typ, v.name)
	}
	g.line("for _, e := range array {\nout[0] = out[0]*31 + uint64(e)\n}")
	g.line("out[1] += uint64(r.sum()+other.sum()+len(part)) + uint64(%s)\n}", g.show("r.f"))
	return g.text.String()
}

type variable struct {
	name, typ string
	counter   bool // the variable is small or moves slowly, and must not be assigned to
}

type generator struct {
	*rand.Rand
	needs     Needs
	text      strings.Builder
	variables []variable
	element   string   // the type of the elements of "array"
	loops     []string // the labels of the enclosing loops
	names     int
	budget    int
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) line(format string, args ...any) { fmt.Fprintf(&g.text, format+"\n", args...) }

func (g *generator) name(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

func (g *generator) declare(typ, value string) {
	v := variable{name: g.name("v"), typ: typ}
	g.line("var %s %s = %s\n_ = %[1]s", v.name, typ, value)
	g.variables = append(g.variables, v)
}

// show returns the bits of a float.
func (g *generator) show(value string) string {
	if g.needs == Little {
		return "show32(" + value + ")"
	}
	return "show(float64(" + value + "))"
}

func (g *generator) output(typ, value string) {
	if isFloat(typ) {
		value = g.show(value)
	}
	g.line("out[%d] = out[%[1]d]*3 + uint64(%s)", g.IntN(Outputs), value)
}

// block writes some statements and the closing brace, with more variables in scope.
func (g *generator) block(depth int, end string, scoped ...variable) {
	outer := len(g.variables)
	for _, v := range scoped {
		g.line("_ = %s", v.name)
	}
	g.variables = append(g.variables, scoped...)
	for range 1 + g.IntN(2) {
		g.statement(depth + 1)
	}
	g.variables = g.variables[:outer]
	g.line("%s", end)
}

func (g *generator) statement(depth int) {
	// Each of these writes some statements, whose names stay in a block.
	features := []func(*generator){
		(*generator).interfaces, (*generator).functionValues, (*generator).recursion, (*generator).appends,
		(*generator).casts, (*generator).strings, (*generator).atomics,
		(*generator).carries, (*generator).longArray, (*generator).neighbors,
	}
	g.budget--
	choice := g.IntN(25 + len(features))
	if depth > 2 || g.budget < 0 {
		choice = g.IntN(12)
	}
	switch choice {
	case 0, 1, 2:
		v := pick(g, g.variables...)
		if !v.counter {
			g.line("%s %s %s", v.name, pick(g, "=", "+=", "-="), g.expr(v.typ, 3))
			break
		}
		fallthrough
	case 3:
		typ := g.number()
		g.declare(typ, g.expr(typ, 3))
	case 4, 5:
		typ := g.number()
		g.output(typ, g.expr(typ, 3))
	case 6, 7:
		of := pick(g, "array", "part")
		g.line("%s[%s] %s %s", of, g.index(of), pick(g, "=", "+=", "^="), g.expr(g.element, 2))
	case 8:
		g.reslice()
	case 9:
		g.aggregate()
	case 10, 11:
		if len(g.loops) > 0 {
			g.line("if %s {\n%s %s\n}", g.condition(1), pick(g, "break", "continue"), pick(g, g.loops...))
		} else {
			g.guarded()
		}
	case 12, 13:
		g.guarded()
	case 14, 15:
		g.line("if %s {", g.condition(2))
		if g.IntN(2) == 0 {
			g.block(depth, "} else {")
		}
		g.block(depth, "}")
	case 16:
		g.line("switch %s & 3 {\ncase 0:", g.expr("int", 1))
		g.block(depth, pick(g, "case 1, 2:", "fallthrough\ncase 2:"))
		g.block(depth, "}")
	case 17, 18, 19:
		g.pinned(depth)
	case 20, 21, 22, 23, 24:
		g.loop(depth)
	default:
		g.line("{")
		features[choice-25](g)
		g.line("}")
	}
}

// guarded writes an index behind a condition that barely keeps it in range, or barely fails to.
func (g *generator) guarded() {
	of, i := pick(g, "array", "part", "words"), g.name("i")
	offset := g.IntN(5) - 2
	slack := func() int { return pick(g, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, -1) }
	g.line("if %s := %s; %[1]s >= %[3]d && %[1]s < len(%[4]s)+%[5]d {", i, g.small(), -offset-slack(), of, -offset+slack())
	g.output("int", fmt.Sprintf("%s[%s+%d]", of, i, offset))
	g.line("}")
}

func (g *generator) reslice() {
	switch g.IntN(6) {
	case 0:
		g.line("part = array[%s&1 : 2+%s&1 : 3+%s&1]", g.expr("int", 1), g.expr("int", 1), g.expr("int", 1))
	case 1:
		g.line("part = part[:min(%s&7+1, cap(part))]", g.expr("int", 1))
	case 2:
		g.line("words = words[%s&3:]", g.expr("int", 1))
	case 3:
		g.line("out[2] += uint64(copy(part[%s&1:], array[%s&3:]))", g.expr("int", 1), g.expr("int", 1))
	case 4:
		g.line("clear(part[len(part)/2:])")
	case 5:
		g.line("part = part[%s:]", g.index("part"))
	}
}

func (g *generator) aggregate() {
	switch g.IntN(6) {
	case 0:
		g.line("r, other = other, record{%s, [3]uint8{1: %s}, %s, r.w}", g.expr("int32", 1), g.expr("uint8", 1), g.expr("float32", 1))
	case 1:
		g.line("if old, even := r.bump(%s); even || r == other {\nother.w += int(old)\n}", g.expr("int", 1))
	case 2:
		g.line("p = choose(%s, &other.w, p)", g.condition(1))
	case 3:
		by := g.expr("int", 2)
		g.line("func(by int) { *p += by }(%s)", by)
	case 4:
		g.line("r.b[uint(%s)%%3]++", g.expr("int", 1))
	case 5:
		g.line("{\nsaved := array\nsaved[1]++\narray[0] = saved[%s]\n}", g.index("array"))
	}
}

func (g *generator) loop(depth int) {
	label, i := g.name("loop"), variable{g.name("i"), "int", true}
	of, scoped := pick(g, "array", "part", "words"), []variable{i}
	body := ""
	switch g.IntN(9) {
	case 0:
		g.line("%s:\nfor %s := range %d {", label, i.name, 1+g.IntN(5))
	case 1:
		g.line("%s:\nfor %s := range %s & 15 {", label, i.name, g.expr("int", 1))
		body = fmt.Sprintf("words[%s]", i.name)
	case 2:
		e := variable{g.name("e"), map[bool]string{true: "uint64", false: g.element}[of == "words"], false}
		g.line("%s:\nfor %s, %s := range %s {", label, i.name, e.name, of)
		scoped = append(scoped, e)
	case 3, 4:
		g.line("%s:\nfor %s := t & 3; %[2]s %s len(%s); %[2]s += %[5]s {", label, i.name, pick(g, "<", "<", "<", "<", "<", "<", "<="), of, pick(g, "1", "2", "3", "1 + t&3"))
		body = fmt.Sprintf("%s[%s]", of, i.name)
	case 5:
		g.line("%s:\nfor %s := len(%s) - 1; %[2]s %[4]s 0; %[2]s-- {", label, i.name, of, pick(g, ">", ">="))
		body = fmt.Sprintf("%s[%s%s]", of, i.name, pick(g, "", "", "", "-1"))
	case 6: // across the end of a narrower type
		first := pick(g, 1<<31-6, -1<<31-6, 1<<32-6, 1<<63-40, -6)
		g.line("%s:\nfor %s := %d + t&3; %[2]s < %[3]d+t&15; %[2]s += %[4]d {", label, i.name, first, 1+g.IntN(2))
		body = fmt.Sprintf("in[%s - %d]", i.name, first)
	case 7:
		scoped[0].typ = pick(g, "uint8", "int8", "int32", "uint32")
		g.line("%s:\nfor %s, n := %s, 0; n < t&7; %[2]s, n = %[2]s+77, n+1 {", label, i.name, g.expr(scoped[0].typ, 1))
	case 8: // a loop with two ways in
		g.line("{\n%s := 0\nif %s {\ngoto %sb\n}\n%[3]s:\n{", i.name, g.condition(1), label)
		g.block(depth, "}", i)
		g.line("%sb:\nif %s++; %[2]s < 3 {\ngoto %[1]s\n}\n}", label, i.name)
		return
	}
	g.line("if false {\ncontinue %s\n}", label)
	if body != "" {
		g.output("int", body)
	}
	g.loops = append(g.loops, label)
	g.block(depth, "}", scoped...)
	g.loops = g.loops[:len(g.loops)-1]
}
