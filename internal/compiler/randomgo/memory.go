package randomgo

import (
	"fmt"
	"strings"
)

// appends extends a slice, and never beyond its capacity, where a kernel would fault.
func (g *generator) appends() {
	g.line("list := %s", pick(g, fmt.Sprintf("make([]%s, t&1, 9)", g.element), "array[:t&3]", "part[:0]"))
	for range 1 + g.IntN(3) {
		switch g.IntN(3) {
		case 0:
			g.line("list = append(list, array[t&1:][:min(%s&3, cap(list)-len(list))]...)", g.expr("int", 1))
		case 1:
			g.line("for len(list) < min(cap(list), t&7) {\nlist = append(list, %s)\n}", g.expr(g.element, 1))
		case 2:
			g.line("if cap(list)-len(list) >= 2 {\nlist = append(list, %s, %s)\n}", g.expr(g.element, 1), g.constant(g.element))
		}
	}
	g.line("for _, e := range list {")
	g.output(g.element, "e")
	g.line("}")
}

// casts accesses memory as another type, at any alignment.
func (g *generator) casts() {
	offset := func(bytes int) string {
		return pick(g, fmt.Sprint(g.IntN(bytes)), fmt.Sprint(g.IntN(bytes)&^3), fmt.Sprintf("t%%%d", bytes), fmt.Sprintf("t%%%d&^1", bytes))
	}
	g.line("cell := [3]uint64{%s, in[t&15]}", g.expr("uint64", 1))
	for range 1 + g.IntN(3) {
		typ := g.integer()
		at := fmt.Sprintf("*(*%s)(unsafe.Add(unsafe.Pointer(&cell), %s))", typ, offset(17))
		switch g.IntN(4) {
		case 0:
			g.line("%s %s %s", at, pick(g, "=", "+="), g.expr(typ, 1))
		case 1:
			g.output(typ, at)
		case 2:
			g.output(typ, fmt.Sprintf("*(*%s)(unsafe.Pointer(&bytesOf(in)[%s]))", typ, offset(64)))
		case 3:
			g.line("*(*float32)(unsafe.Pointer(&cell[%d])) = float32(%s)", g.IntN(3), g.expr("int16", 1))
		}
	}
	g.output("uint64", "cell[0] + 3*cell[1] ^ cell[2]")
}

// strings compares parts of constants, and of bytes that change after their conversion.
func (g *generator) strings() {
	part := func() string {
		return fmt.Sprintf(`%s[%s&3:][:%s&3]`, pick(g, `"abaabbab"`, `"ab\xffaébb"`, "text", "string(letters[:])"), g.expr("int", 1), g.expr("int", 0))
	}
	g.line("letters := [7]byte{'a', 'b', 'a' + byte(%s&1), 'a', 'b'}\ntext := string(letters[:])\n_ = text", g.expr("int", 1))
	g.line("%s", pick(g, "letters[t&3]++", ""))
	g.output("int", fmt.Sprintf("choose(%s %s %s, 1, 2)", part(), pick(g, "==", "!=", "<", "<=", ">", ">="), pick(g, part(), `"ab"`)))
	g.line("for i, c := range %s {", part())
	g.output("int", "i * int(c)")
	g.line("}")
}

func (g *generator) atomicInteger() string {
	if g.needs == Little {
		return pick(g, "int32", "uint32")
	}
	return pick(g, "int32", "uint32", "int64", "uint64")
}

// atomics uses package sync/atomic on a variable of the thread's, or on its part of out.
func (g *generator) atomics() {
	typ := g.atomicInteger()
	suffix := strings.ToUpper(typ[:1]) + typ[1:]
	g.line("own := [2]%s{%s}", typ, g.expr(typ, 1))
	g.line("at := %s", pick(g, "&own[0]", "&own[t&1]", fmt.Sprintf("(*%s)(unsafe.Pointer(&out[4]))", typ)))
	for range 1 + g.IntN(3) {
		g.line("{\ngot := atomic.%s%s(at, %s)", pick(g, "Add", "Swap", "And", "Or"), suffix, g.expr(typ, 1))
		g.line("if atomic.CompareAndSwap%s(at, got|%s(t&1), 7) {\ngot++\n}", suffix, typ)
		g.output(typ, "got")
		g.line("}")
	}
	g.line("last := atomic.Load%s(at)", suffix)
	g.output(typ, "last + own[0] - own[1]")
}

// carries writes a chain of additions, subtractions and products of several words.
func (g *generator) carries() {
	width := pick(g, 64, 64, 32)
	typ := fmt.Sprint("uint", width)
	limb := func() string { return fmt.Sprintf("limbs[%d]", g.IntN(4)) }
	operand := func() string { return pick(g, limb(), limb(), limb(), "0", "high", g.constant(typ), g.expr(typ, 1)) }
	g.line("limbs := [4]%s{%s, %[1]s(in[t&31]), ^%[1]s(t&1), %[3]s}\nvar carry, high %[1]s", typ, g.expr(typ, 1), g.expr(typ, 1))
	for range 1 + g.IntN(3) {
		op := pick(g, "Add", "Add", "Sub")
		for i := range 2 + g.IntN(3) {
			if g.IntN(3) == 0 {
				g.line("high, %s = bits.Mul%d(%s, %s)", limb(), width, limb(), operand())
			}
			if g.IntN(8) == 0 {
				g.line("if %s {\nhigh += carry\n}", g.condition(0))
			}
			in := pick(g, "carry", "carry", "carry", "carry", "carry", "0", "1")
			g.line("limbs[%d], %s = bits.%s%d(%s, %s, %s)", i, pick(g, "carry", "carry", "carry", "_"), op, width, operand(), operand(), in)
		}
	}
	g.output(typ, "limbs[0] + 3*limbs[1] + 5*limbs[2] + 7*limbs[3] + 9*high + carry")
}

// longArray fills and reads an array in counted loops, which can keep it in registers.
func (g *generator) longArray() {
	typ, n, outer := g.integer(), pick(g, 40, 64, 80, 128, 40+g.IntN(89)), len(g.variables)
	g.line("var long [%d]%s", n, typ)
	g.variables = append(g.variables, variable{"j", "int", true})
	g.line("for j := %s {\nlong[j] = %s(j) + %s\n}", pick(g, "range long", "range 16", "len(long) - 1; j >= 0; j--"), typ, g.expr(typ, 0))
	switch g.IntN(4) {
	case 0:
		g.line("for j := 16; j < len(long); j++ {\nlong[j] += long[j-%d] ^ long[j-%d]>>1\n}", 1+g.IntN(16), 1+g.IntN(16))
	case 1:
		g.line("for range t & 3 {\nfor row := range %d {\nfor j := range 8 {\nlong[row*8+j] += long[j] * %s\n}\n}\n}", n/8, g.expr(typ, 0))
	case 2:
		g.line("for j := 0; j+1 < len(long); j += %d {\nif long[j] > long[j+1] {\nlong[j], long[j+1] = long[j+1], long[j]\n}\n}", 1+g.IntN(3))
	}
	g.variables = g.variables[:outer]
	g.line("var sum %s\nfor _, e := range long {\nsum = sum*3 + e\n}", typ)
	g.output(typ, pick(g, "sum", "sum", "sum", fmt.Sprintf("sum + long[t%%%d]", n)))
}

// neighbors loads and stores runs of adjacent elements, which a device can access at once.
func (g *generator) neighbors() {
	typ := pick(g, "uint8", "int8", "uint16", "int16", "uint32", "uint64")
	size := widths[typ] / 8
	n := min(pick(g, 2, 3, 4, 4, 8, 16), 32/size)
	start := func() string { return pick(g, "0", "1", fmt.Sprint(n), fmt.Sprintf("t&1*%d", n), "t&3") }
	view := func(of string) string {
		return fmt.Sprintf("unsafe.Slice((*%s)(unsafe.Pointer(&%s[0])), %d)[%s:]", typ, of, 8*Outputs/size, start())
	}
	g.line("from, to := %s, %s", view(pick(g, "in", "in", "out")), view("out"))
	order := g.Perm(n)
	for _, i := range order {
		g.line("e%d := from[%[1]d]", i)
		if g.IntN(3*n) == 0 {
			g.line("to[%d]++", g.IntN(n))
		}
	}
	for i := range n {
		g.line("to[%d] = e%d + %s", pick(g, i, i, i, i, i, order[i]), order[i], pick(g, "1", "e0", g.expr(typ, 0)))
	}
}
