package randomgo

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// CooperativePrelude declares what cooperative kernels use. It follows the package clause, and the
// import of package kernel, or of package model under that name.
const CooperativePrelude = `
import "unsafe"

// Only one operation changes each field, and it commutes.
type tally struct {
	sum, or, xor, most, swapped, retried uint32
	least                                int32
	float                                float32
	lock, locked                         uint32
	wideSum                              uint64
	wideMost                             int64
}

func (y *tally) digest() uint32 {
	return y.sum + 3*y.or + 5*y.xor + 7*y.most + 9*y.retried + 11*uint32(y.least) + uint32(y.float) + 13*y.locked + uint32(y.wideSum>>20) + uint32(y.wideMost>>30)
}

// Composing these is associative, and does not commute.
type affine struct{ times, plus uint16 }

func compose(a, b affine) affine { return affine{a.times * b.times, a.plus*b.times + b.plus} }

type parcel struct {
	flag bool
	tiny int8
	wide uint64
}

func choose[T any](c bool, a, b T) T {
	if c {
		return a
	}
	return b
}

func rank() (t, size int) {
	at, shape := kernel.Thread(), kernel.BlockSize()
	return (at.Z*shape.Y+at.Y)*shape.X + at.X, shape.X * shape.Y * shape.Z
}

//gust:nobounds
func view[T any](words []uint64, i int) *T { return (*T)(unsafe.Pointer(&words[i])) }

// has reports whether a shuffle from a lane gives a value that is defined.
func has(live uint32, lane int) bool { return uint(lane) > 31 || live>>uint(lane)&1 != 0 }
`

// The words of out: so many for each thread, and at the end so many for a tally.
const threadWords, tallyWords = 4, 7

// A Kernel is the source of a func(in, out []uint64, n int), and the launch that it is for.
type Kernel struct {
	Source string
	Blocks int
	Block  [3]int
	Shared int // bytes of dynamic shared memory
	N      int
	Words  int // of out, which starts as zeros. The kernel reads 32 words of in.
	// HandsOver says that fences order some of its plain accesses, which not every race detector follows.
	HandsOver bool
}

// Cooperative returns a kernel whose threads work together. It has no race, and one right result.
// Threads return and fault anywhere, and each fault has a line of its own.
//
// For an even seed, a compiler can see that the threads of a block which have not ended arrive
// together at each of the kernel's own barriers and operations of a warp. For an odd seed, only
// the rules of package kernel hold. One seed in eight uses atomic operations on 64 bits.
func Cooperative(name string, seed uint64) Kernel {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0x636f6f70)), needs: seed%16 < 14, budget: 5 + int(seed/2%6)}
	block := pick(g, [][3]int{
		{1, 1, 1}, {7, 1, 1}, {32, 1, 1}, {33, 1, 1}, {64, 1, 1}, {96, 1, 1}, {100, 1, 1}, {128, 1, 1}, {8, 8, 1}, {5, 9, 1},
		{1, 70, 1}, {16, 2, 3}, {3, 5, 7}, {2, 1, 20}, {48, 2, 1}, {1 + g.IntN(160), 1, 1}, {pick(g, 64, 200, 256), 1, 1},
	}...)
	c := &cooperative{generator: g, size: block[0] * block[1] * block[2], together: seed%2 == 0, plain: seed%4 == 3, stays: g.IntN(5) == 0}
	k := Kernel{Blocks: 1 + g.IntN(3), Block: block, N: 1 + g.IntN(7)}

	c.line("//gust:kernel")
	if c.IntN(4) == 0 {
		c.line("//gust:block %d %d %d", block[0], block[1], block[2])
	}
	c.line("func %s(in, out []uint64, n int) {", name)
	c.prologue()
	for c.budget > 0 {
		c.statement(0)
	}
	if c.tallied {
		c.readTally()
	}
	for _, v := range c.values {
		c.output(v.name)
	}
	c.output("*p + private[0] + private[1]<<1 + private[2]<<2 + private[3]<<3")
	c.line("}")

	k.Source, k.Words = c.text.String(), k.Blocks*c.size*threadWords+tallyWords
	k.HandsOver = c.handsOver
	if c.dynamic {
		k.Shared = 4 * c.size
	}
	return k
}

// A scope says which threads agree on a value, or on the way that they have come.
type scope int

const (
	plainly scope = iota // those of a block, as a compiler can see
	inFact               // those of a block
	inWarp
	none
)

type value struct {
	name, typ string
	scope     scope
	fixed     bool // it must not be assigned to
}

type loop struct {
	label string
	scope scope
}

type cooperative struct {
	*generator
	size      int   // of the block
	together  bool  // no branch has the scope inFact or inWarp
	stays     bool  // no thread ends early
	plain     bool  // what a lock guards is accessed without atomic operations
	at        scope // of the statement that is being written
	values    []value
	within    []loop
	dynamic   bool // it uses dynamic shared memory
	tallied   bool // it uses the block's tally
	handsOver bool
}

func (c *cooperative) prologue() {
	c.line("t, size := rank()\nb, lane, warp := kernel.Block().X, kernel.Lane(), t/32")
	c.line("words, own := view[[32]uint64](in, 0), view[[%d]uint64](out, (b*size+t)*%[1]d)", threadWords)
	c.line("local, global := kernel.Shared[tally](), view[tally](out, len(out)-%d)", tallyWords)
	c.line("var private [4]uint64\np := &private[0]\n_, _, _ = words, local, global")
	c.values = []value{{"n", "int", plainly, true}, {"b", "int", plainly, true}, {"warp", "int", inWarp, true}, {"t", "int", none, true}, {"lane", "int", none, true}}
	c.declare(plainly, c.integer(), "n*size + b")
	c.declare(inFact, c.integer(), pick(c.generator, "words[(b+n)&31]", "t/size + n", "words[t/size+3]"))
	c.declare(none, c.integer(), fmt.Sprintf("words[(t*%d+b)&31]", 1+2*c.IntN(8)))
	c.declare(none, "uint32", "uint32(t+1) * 2654435761 >> 7")
}

func (c *cooperative) declare(s scope, typ, text string) {
	v := value{name: c.name("v"), typ: typ, scope: max(s, c.at)}
	c.line("%s := %s(%s)\n_ = %[1]s", v.name, typ, text)
	c.values = append(c.values, v)
}

func (c *cooperative) output(text string) {
	c.line("own[%d] = own[%[1]d]*3 + uint64(%s)", c.IntN(threadWords-1), text)
}

// keep makes a result show, and lets later statements use it.
func (c *cooperative) keep(s scope, text string) {
	c.declare(s, pick(c.generator, "uint64", "int", "uint32"), text)
	c.output(c.values[len(c.values)-1].name)
}

// expr returns an expression that cannot panic and is no constant, on which the threads of a scope agree.
func (c *cooperative) expr(s scope, typ string, depth int) string {
	if depth <= 0 {
		candidates := slices.DeleteFunc(slices.Clone(c.values), func(v value) bool { return v.scope > s })
		v, other := pick(c.generator, candidates...), pick(c.generator, candidates...)
		if other.scope > v.scope {
			v = other
		}
		return convert(typ, v.name)
	}
	x := c.expr(s, typ, depth-1)
	switch choice := c.IntN(8); {
	case choice == 0 && s > plainly:
		return convert(typ, "words["+x+"&31]")
	case choice == 1 && s == none:
		return convert(typ, pick(c.generator, "*p", "private["+x+"&3]"))
	case choice == 2:
		return fmt.Sprintf("(%s >> %d)", x, 1+c.IntN(4))
	case choice == 3:
		return fmt.Sprintf("(%s %s %s)", x, pick(c.generator, "+", "*", "^"), c.constant(typ))
	}
	return fmt.Sprintf("(%s %s %s)", x, pick(c.generator, "+", "+", "-", "*", "^"), c.expr(s, typ, c.IntN(depth)))
}

func (c *cooperative) condition(s scope) string {
	x := c.expr(s, "uint32", c.IntN(2))
	switch choice := c.IntN(8); {
	case choice < 3 && s == inWarp:
		return pick(c.generator, "warp == 0", "warp&1 == 1", "t < 64", "t >= 32")
	case choice < 2 && s == none:
		return pick(c.generator, "lane < 16", "t&1 == 0", fmt.Sprint("t < ", c.IntN(c.size+1)))
	case choice == 3:
		return fmt.Sprintf("(%s %s %s)", c.condition(s), pick(c.generator, "&&", "||"), c.condition(s))
	}
	return x + pick(c.generator, "&1 == 0", "%3 != 1", "%3 != 0", "&7 < 5")
}

// seldom returns a condition that holds in few threads, or in a whole warp or block.
func (c *cooperative) seldom() string {
	few := pick(c.generator, "t == 0", "t == size-1", "t%7 == 3", "lane == 0", "lane > 24", "warp == 1", "t > size*2/3", "b == 1", c.expr(none, "uint32", 1)+"%5 == 0")
	if c.IntN(2) == 0 {
		return few
	}
	return few + " && " + c.condition(pick(c.generator, plainly, none))
}

// branching returns the scope of a new branch or loop.
func (c *cooperative) branching() scope {
	if c.together {
		return max(c.at, pick(c.generator, plainly, plainly, plainly, none))
	}
	return max(c.at, pick(c.generator, plainly, inFact, inFact, inWarp, inWarp, inWarp, none))
}

// block writes some statements in a scope, with more values, and then end.
func (c *cooperative) block(depth int, s scope, end string, more ...value) {
	values, at := len(c.values), c.at
	c.values, c.at = append(c.values, more...), s
	for range 1 + c.IntN(3) {
		c.statement(depth + 1)
	}
	c.values, c.at = c.values[:values], at
	c.line("%s", end)
}

func (c *cooperative) statement(depth int) {
	c.budget--
	choices := []func(){c.assign, c.assign, c.point, c.atomic, c.leave}
	if depth < 3 && c.budget >= 0 {
		branch, repeat := func() { c.branch(depth) }, func() { c.repeat(depth) }
		choices = append(choices, branch, branch, branch, repeat, repeat, repeat)
	}
	if !c.stays {
		choices = append(choices, c.end, c.end)
	}
	if c.at <= inWarp {
		exchange := func() { c.exchangeInWarp(depth) }
		choices = append(choices, c.shuffle, c.shuffle, c.vote, c.vote, c.sumOfWarp, exchange)
	}
	if c.at <= inFact {
		exchange := func() { c.exchangeInBlock(depth) }
		choices = append(choices, exchange, exchange, exchange, c.readTally)
	}
	// The sums of a block branch on what they load, and so hide that the threads agree.
	if c.at <= inFact && !c.together {
		choices = append(choices, c.sumOfBlock, c.sumOfBlock, c.takeTurns)
	}
	if !c.together {
		choices = append(choices, c.lock)
	}
	pick(c.generator, choices...)()
}

func (c *cooperative) assign() {
	v := pick(c.generator, c.values...)
	switch {
	case !v.fixed && v.scope >= c.at:
		c.line("%s += %s", v.name, c.expr(v.scope, v.typ, 2))
	case c.IntN(6) == 0:
		c.line("if %s {\nkernel.Printf(\"%%d.%%d has %%d\\n\", b, t, %s)\n}", c.seldom(), v.name)
	default:
		c.output(c.expr(none, c.integer(), 2))
	}
}

// point changes the thread's memory, or moves a pointer among the address spaces.
func (c *cooperative) point() {
	switch c.IntN(3) {
	case 0:
		c.line("private[%s&3] += %s", c.expr(none, "int", 1), c.expr(none, "uint64", 1))
	case 1:
		to := pick(c.generator, "&private[t&3]", "&own[2]", "&kernel.Shared[[256]uint64]()[t&255]")
		c.line("p = choose(%s, %s, p)", c.condition(none), to)
		fallthrough
	default:
		c.line("*p += %s", c.expr(none, "uint64", 1))
	}
}

// end makes some threads return or fault.
func (c *cooperative) end() {
	switch c.IntN(8) {
	case 0:
		c.line("if %s {\npanic(t)\n}", c.seldom())
	case 1:
		c.output(fmt.Sprintf("1000 / choose(%s, 0, t+1)", c.seldom()))
	case 2:
		c.output(fmt.Sprintf("in[t%%7+choose(%s, 99, 0)]", c.seldom()))
	case 3:
		c.output(fmt.Sprintf("*choose(%s, nil, p)", c.seldom()))
	case 4:
		c.line("if %s {", c.seldom())
		c.output("t")
		c.line("return\n}")
	default:
		c.line("if %s {\nreturn\n}", c.seldom())
	}
}

// leave breaks or continues a loop, in all the threads that the loop has kept together.
func (c *cooperative) leave() {
	loops := slices.DeleteFunc(slices.Clone(c.within), func(l loop) bool { return l.scope < c.at })
	if len(loops) == 0 {
		c.assign()
		return
	}
	l := pick(c.generator, loops...)
	c.line("if !(%s) {\n%s %s\n}", c.condition(l.scope), pick(c.generator, "break", "continue"), l.label)
}

func (c *cooperative) branch(depth int) {
	s := c.branching()
	if c.IntN(5) == 0 {
		c.line("switch %s %% 3 {\ncase 0:", c.expr(s, "uint32", 1))
		c.block(depth, s, pick(c.generator, "case 1:", "fallthrough\ncase 1:"))
	} else {
		c.line("if %s {", c.condition(s))
		if c.IntN(2) == 0 {
			c.block(depth, s, "} else {")
		}
	}
	c.block(depth, s, "}")
}

func (c *cooperative) repeat(depth int) {
	s, label := c.branching(), c.name("loop")
	i := value{c.name("i"), "int", s, true}
	switch choice := c.IntN(7); {
	case choice == 0: // a loop with two ways in
		c.line("{\n%s := 0\nif %s {\ngoto %sb\n}\n%[3]s:\n{", i.name, c.condition(s), label)
		c.block(depth, s, "}", i)
		c.line("%sb:\nif %s++; %[2]s < 3 {\ngoto %[1]s\n}\n}", label, i.name)
		return
	case choice < 3 && s == inWarp:
		i.scope = none
		c.line("%s:\nfor %s := %s & 3; kernel.Any(%[2]s > 0); %[2]s-- {", label, i.name, c.expr(none, "int", 1))
	case choice == 3:
		c.line("%s:\nfor %s := range %d {", label, i.name, 2+c.IntN(3))
	default:
		c.line("%s:\nfor %s := range %s&3 + %d {", label, i.name, c.expr(s, "int", 1), c.IntN(2))
	}
	c.line("if false {\ncontinue %s\n}\n_ = %s", label, i.name)
	c.within = append(c.within, loop{label, s})
	c.block(depth, s, "}", i)
	c.within = c.within[:len(c.within)-1]
}
