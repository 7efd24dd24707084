package randomgo

import "fmt"

// The statements by which the threads of a cooperative kernel tell each other things.

// exchange passes values through an array with an element for each thread. Between its barriers,
// threads may end.
func (c *cooperative) exchange(array, typ, barrier, other string, meanwhile func()) {
	slots := c.name("slots")
	c.line("%s := %s\n%[1]s[t] = %[3]s", slots, array, c.expr(none, typ, 1))
	meanwhile()
	c.line("%s", barrier)
	c.keep(none, slots+"["+other+"]")
	if !c.stays && c.IntN(4) == 0 {
		c.end()
	}
	c.line("%s", barrier)
}

// sometimes returns a function that may write a statement.
func (c *cooperative) sometimes(depth int) func() {
	return func() {
		if c.IntN(3) == 0 {
			c.statement(depth + 1)
		}
	}
}

func (c *cooperative) exchangeInBlock(depth int) {
	other := pick(c.generator, "size-1-t", "(t+1)%size", "(t+33)%size", "0", fmt.Sprintf("%s%%%d", c.expr(none, "uint32", 1), c.size))
	switch c.IntN(6) {
	case 0:
		c.dynamic = true
		c.exchange("kernel.DynamicShared[uint32]()", "uint32", "kernel.Sync()", other, func() {})
	case 1:
		c.line("own[%d] = %s\nkernel.Sync()", threadWords-1, c.expr(none, "uint64", 1))
		c.keep(none, fmt.Sprintf("out[(b*size+int(%s))*%d+%d]", other, threadWords, threadWords-1))
		c.line("kernel.Sync()")
	default:
		typ := c.integer()
		c.exchange(fmt.Sprintf("kernel.Shared[[%d]%s]()", c.size, typ), typ, "kernel.Sync()", other, c.sometimes(depth))
	}
}

func (c *cooperative) exchangeInWarp(depth int) {
	typ, other := c.integer(), pick(c.generator, "t^1", "t^16", "t&^31", "warp*32+"+c.expr(none, "int", 1)+"&31")
	c.exchange(fmt.Sprintf("kernel.Shared[[%d]%s]()", (c.size+31)&^31, typ), typ, "kernel.SyncWarp()", other, c.sometimes(depth))
}

func (c *cooperative) shuffle() {
	k, got := c.name("k"), c.name("got")
	kind := pick(c.generator, [2]string{"", "%s&31"}, [2]string{"Up", "lane-%s&31"}, [2]string{"Down", "lane+%s&31"}, [2]string{"Xor", "lane^%s&31"})
	sent, used := c.expr(none, c.integer(), 1), "uint64("+got+")"
	switch c.IntN(6) {
	case 0:
		sent = fmt.Sprintf("parcel{%s, %s, %s}", c.condition(none), c.expr(none, "int8", 0), c.expr(none, "uint64", 1))
		used = fmt.Sprintf("choose(%s.flag, %[1]s.wide, uint64(%[1]s.tiny))", got)
	case 1:
		sent = "float32(" + c.expr(none, "uint16", 1) + ")"
	}
	c.line("%s := %s", k, pick(c.generator, "1", "16", fmt.Sprint(c.IntN(40)), c.expr(none, "int", 1)))
	c.line("%s := kernel.Shuffle%s(%s, %s)", got, kind[0], sent, k)
	if !c.stays || c.size%32 != 0 {
		used = fmt.Sprintf("choose(has(kernel.Ballot(true), %s), %s, 0)", fmt.Sprintf(kind[1], k), used)
	}
	c.keep(none, used)
}

func (c *cooperative) vote() {
	switch c.IntN(4) {
	case 0:
		c.keep(inWarp, fmt.Sprintf("choose(kernel.%s, t/32+5, 0)", pick(c.generator, "Any("+c.seldom()+")", "All(!("+c.seldom()+"))")))
	case 1:
		c.keep(none, fmt.Sprintf("kernel.Match(%s & %d)", c.expr(none, c.integer(), 1), pick(c.generator, 1, 3, 6, 127)))
	default:
		c.keep(inWarp, "kernel.Ballot("+c.condition(none)+")")
	}
}

func (c *cooperative) sumOfWarp()  { c.sum("Warp", inWarp) }
func (c *cooperative) sumOfBlock() { c.sum("Block", inFact) }

func (c *cooperative) sum(group string, s scope) {
	x := c.expr(none, pick(c.generator, "int32", "uint32", "int", "uint64"), 1)
	if c.IntN(6) == 0 {
		x = "float32(" + c.expr(none, "uint8", 1) + ")" // their sums are exact
	}
	step := fmt.Sprintf("affine{%s | 1, %s}", c.expr(none, "uint16", 1), c.expr(none, "uint16", 0))
	switch c.IntN(7) {
	case 0:
		c.keep(s, fmt.Sprintf("kernel.%sReduce(%s, compose).plus", group, step))
	case 1:
		c.keep(none, fmt.Sprintf("kernel.%sInclusiveScan(%s, compose).plus", group, step))
	case 2:
		c.keep(none, fmt.Sprintf("kernel.%sInclusiveSum(%s)", group, x))
	case 3:
		prefix, total := c.name("prefix"), c.name("total")
		c.line("%s, %s := kernel.%sExclusiveSum(%s)", prefix, total, group, x)
		c.keep(none, prefix)
		c.keep(s, total)
	default:
		c.keep(s, fmt.Sprintf("kernel.%s%s(%s)", group, pick(c.generator, "Sum", "Sum", "Min", "Max"), x))
	}
}

// tally returns the block's tally or the grid's, or a choice between them.
func (c *cooperative) tally() string {
	c.tallied = true
	return pick(c.generator, "local", "local", "global", "choose("+c.condition(none)+", local, global)")
}

func (c *cooperative) atomic() {
	y, x := c.tally(), c.expr(none, "uint32", 1)
	if c.needs == Anything && c.IntN(2) == 0 {
		c.line("kernel.AtomicAdd(&%s.wideSum, %s)", y, c.expr(none, "uint64", 1))
		c.line("kernel.AtomicMax(&%s.wideMost, %s)", y, c.expr(none, "int64", 1))
		return
	}
	switch c.IntN(6) {
	case 0:
		c.line("kernel.AtomicMin(&%s.least, int32(%s))", y, x)
	case 1:
		c.line("kernel.AtomicAdd(&%s.float, float32(%s&3))", y, x)
	case 2: // all but the first add 1
		c.line("func(y *tally) { kernel.AtomicAdd(&y.sum, kernel.AtomicSwap(&y.swapped, 1)) }(%s)", y)
	case 3:
		c.line("for at, old := &%s.retried, uint32(0); ; {", y)
		c.line("seen := kernel.AtomicCompareAndSwap(at, old, old+%s)\nif seen == old {\nbreak\n}\nold = seen\n}", x)
	default:
		op := pick(c.generator, [2]string{"Add", "sum"}, [2]string{"Or", "or"}, [2]string{"Xor", "xor"}, [2]string{"Max", "most"})
		c.line("kernel.Atomic%s(&%s.%s, %s)", op[0], y, op[1], x)
	}
}

func (c *cooperative) readTally() {
	c.line("kernel.Sync()")
	c.keep(inFact, "local.digest()")
	c.line("kernel.Sync()")
}

// handOver changes a variable that only fences and a flag order. It loads and stores apart.
func (c *cooperative) handOver(variable, operation string) {
	if c.plain {
		c.handsOver = true
		c.line("%s = %[1]s%s", variable, operation)
	} else {
		c.line("kernel.AtomicStore(&%s, kernel.AtomicLoad(&%[1]s)%s)", variable, operation)
	}
}

// lock has some threads spin for a lock of the block.
func (c *cooperative) lock() {
	c.tallied = true
	c.line("if t%%%d == 0 {", 1+c.size/8)
	c.line("for kernel.AtomicCompareAndSwap(&local.lock, 0, 1) != 0 {\n}\nkernel.Fence()")
	c.handOver("local.locked", " + "+c.expr(none, "uint32", 1))
	c.line("kernel.Fence()\nkernel.AtomicStore(&local.lock, 0)\n}")
}

// takeTurns has some threads pass a value along, the last one first, while the others are at a barrier.
func (c *cooperative) takeTurns() {
	baton := c.name("baton")
	c.line("%s := kernel.Shared[struct{ turn, value uint32 }]()", baton)
	c.line("{\njoins := t%%%d == 0", 1+c.size/8)
	c.line("before, all := kernel.BlockExclusiveSum(choose[uint32](joins, 1, 0))\nif joins {")
	c.line("for kernel.AtomicLoad(&%s.turn) != all-1-before {\n}\nkernel.Fence()", baton)
	c.handOver(baton+".value", "*31 + "+c.expr(none, "uint32", 1))
	c.line("kernel.Fence()\nkernel.AtomicStore(&%s.turn, (all-before)%%all)\n}\n}\nkernel.Sync()", baton)
	c.keep(inFact, baton+".value")
}
