package randomgo

import "fmt"

// dynamicPrelude declares the types that the functions put in interfaces.
const dynamicPrelude = `
type mixer interface{ mix(int) int }

type (
	shifter uint8
	pair    struct{ a, b int32 }
	stacked struct{ inner, outer mixer }
)

func (s shifter) mix(x int) int { return x >> (s & 7) }
func (p pair) mix(x int) int    { return x*int(p.a) + int(p.b) }
func (r *record) mix(x int) int { r.w ^= x; return r.sum() }
func (s stacked) mix(x int) int { return s.outer.mix(s.inner.mix(x)) + x }
`

func (g *generator) mixer(depth int) string {
	switch g.IntN(4 + depth) {
	case 0:
		return fmt.Sprintf("shifter(%s)", g.expr("uint8", 1))
	case 1, 2:
		return fmt.Sprintf("pair{%s & 3, %s}", g.expr("int32", 1), g.constant("int32"))
	case 3:
		return pick(g, "&r", "&other")
	}
	return fmt.Sprintf("stacked{%s, %s}", g.mixer(depth-1), g.mixer(depth-1))
}

// interfaces calls, compares and asserts interfaces that pass through memory.
func (g *generator) interfaces() {
	g.line("mixers := [...]mixer{%s, %s, %s}", g.mixer(2), g.mixer(1), g.mixer(0))
	g.line("m := mixers[uint(%s)%%3]", g.expr("int", 1))
	g.line("if %s {\nm = %s\n}", g.condition(1), pick(g, g.mixer(0), g.mixer(0), g.mixer(1), "mixers[t&1]", "choose(t == 5, nil, m)"))
	g.line("mixed := m.mix(%s)", g.expr("int", 1))
	switch g.IntN(3) {
	case 0:
		g.line("switch v := m.(type) {\ncase pair:\nmixed += int(v.b)\ncase interface{ sum() int }:\nmixed -= v.sum()\n}")
	case 1:
		g.line("if m == mixers[t%%3] || m == %s {\nmixed++\n}", pick(g, "shifter(0)", "mixer(&r)"))
	}
	g.output("int", "mixed")
}

// functionValues calls closures that are chosen as the function runs.
func (g *generator) functionValues() {
	typ := g.integer()
	closure := func() string {
		g.variables = append(g.variables, variable{name: "x", typ: typ})
		defer func() { g.variables = g.variables[:len(g.variables)-1] }()
		return fmt.Sprintf("func(x %s) %[1]s { %s; return x ^ %s }", typ, pick(g, "x++", "calls++", "r.n += int32(x)"), g.expr(typ, 2))
	}
	g.line("calls := 0\nchoices := []func(%s) %[1]s{%s, %s}", typ, closure(), closure())
	g.line("f := %s\nresult := %s", closure(), g.expr(typ, 1))
	g.line("for round := range t & 3 {\nresult = f(result)\nf, choices[round&1] = choices[(round+t)&1], f\n}")
	g.output(typ, "result")
	g.output("int", "calls")
}

// recursion writes a closure that calls itself, and needs values and memory afterwards.
func (g *generator) recursion() {
	typ, outer := g.integer(), len(g.variables)
	g.line("var walk func(level int, x %s, up *[3]%[1]s) %[1]s\nwalk = func(level int, x %[1]s, up *[3]%[1]s) %[1]s {", typ)
	g.variables = append(g.variables, variable{"level", "int", true}, variable{name: "x", typ: typ})
	g.line("if level <= 0 {\nreturn %s\n}", g.expr(typ, 1))
	g.line("own := [3]%s{x, %s}\nup[level%%3] += x", typ, g.expr(typ, 1))
	for range 1 + g.IntN(2) {
		g.declare(pick(g, typ, "int"), "1")
		kept := g.variables[len(g.variables)-1]
		g.line("%s += %s", kept.name, g.expr(kept.typ, 2))
		head := pick(g, "", "", "for range level & 2", "if "+g.condition(1))
		g.line("%s {\ngot := walk(level-%d, %s, %s)", head, 1+g.IntN(2), g.expr(typ, 1), pick(g, "up", "&own"))
		g.line("x += got ^ %s(%s)\n}", typ, kept.name)
	}
	g.line("return x + own[%d] + %s\n}", g.IntN(3), g.expr(typ, 2))
	g.variables = g.variables[:outer]
	g.line("var top [3]%s\nresult := walk(%s&3, %s, &top)", typ, g.expr("int", 1), g.expr(typ, 1))
	g.output(typ, "result + top[t%3]")
}
