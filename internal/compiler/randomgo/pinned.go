package randomgo

import "fmt"

// pinned uses a variable where a comparison has shown it to be a constant. An assembler
// may put the constant there, and must keep what is done to the variable.
func (g *generator) pinned(depth int) {
	x := variable{name: g.name("x"), typ: pick(g, "int32", "uint32", "int32", "uint32", g.integer()), counter: true}
	c := pick(g, "0", g.constant(x.typ))
	// Some threads have the constant, though no compiler can tell which.
	g.line("{\n%s := %s(in[(t+%d)&31]&%d) + %s", x.name, x.typ, g.IntN(32), pick(g, 1, 3), c)
	use := func() { g.output(x.typ, g.modified(x)) }
	switch g.IntN(5) {
	case 0:
		g.line("if %s == %s {", x.name, c)
		use()
		g.block(depth, "}", x)
	case 1:
		g.line("for %s != %s {\n%[1]s--\nout[3] += uint64(%[1]s)\n}", x.name, c)
		use()
	case 2:
		g.line("func() {\nif %s != %s {\nreturn\n}", x.name, c)
		use()
		g.line("}()")
	default:
		g.line("if %s != %s {", x.name, c)
		g.block(depth, "} else {", x)
		use()
		g.line("}")
	}
	g.line("}")
}

// modified returns an expression with a complement or a negation of x, which a device
// does as part of another instruction.
func (g *generator) modified(x variable) string {
	width := widths[x.typ]
	// The mask has every bit set, which gust's compiler does not deduce.
	mask := fmt.Sprintf("%s(int%d(uint%[2]d(in[t&15])|1<<%d) >> %[3]d)", x.typ, width, width-1)
	changed := fmt.Sprintf(pick(g, "(^%s)", "(%s ^ "+mask+")", "("+mask+" ^ %s)", "("+mask+" - %s)", "(-%s)", "max(%s, -%[1]s)"), x.name)
	if g.IntN(3) == 0 {
		return changed
	}
	return fmt.Sprintf("(%s %s %s)", g.expr(x.typ, 1), pick(g, "&", "|", "^", "&^", "+", "-", "*"), changed)
}
