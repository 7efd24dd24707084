package machine

import (
	"math"

	"github.com/gustgpu/gust/internal/format/ptx"
)

// A comparison is the set of outcomes for which it holds.
type comparison uint64

const (
	unordered comparison = 1 << iota
	less
	greater
	equal
)

var (
	equalities  = map[string]comparison{".eq": equal, ".ne": less | greater}
	orderings   = map[string]comparison{".lt": less, ".le": less | equal, ".gt": greater, ".ge": greater | equal}
	comparisons = map[ptx.Class][]map[string]comparison{
		ptx.Bits:     {equalities},
		ptx.Signed:   {equalities, orderings},
		ptx.Unsigned: {equalities, orderings, {".lo": less, ".ls": less | equal, ".hi": greater, ".hs": greater | equal}},
		ptx.Float: {equalities, orderings, {
			".equ": unordered | equal, ".neu": unordered | less | greater,
			".ltu": unordered | less, ".leu": unordered | less | equal,
			".gtu": unordered | greater, ".geu": unordered | greater | equal,
			".num": less | equal | greater, ".nan": unordered,
		}},
	}
	connectives = map[string]vectorOp{".and": andLanes, ".or": orLanes, ".xor": xorLanes}
)

func (d *decoder) comparison(t ptx.Type) comparison {
	for _, table := range comparisons[t.Class()] {
		if c, ok := choose(d, table); ok {
			return c
		}
	}
	d.invalid("%s needs a comparison", d)
	return equal
}

// emitComparison emits the predicate dst = a c b, and returns dst.
func (d *decoder) emitComparison(dst operand, t ptx.Type, c comparison, a, b operand) operand {
	if t.Class() == ptx.Float {
		ftz := d.flushes(t)
		a, b = d.flushedIf(ftz, t, a), d.flushedIf(ftz, t, b)
		if floatLoopsFor[t].compare != nil {
			return d.emitVector(dst, floatLoopsFor[t].compare, a, b, d.immediate(uint64(c)))
		}
		f := formats[t]
		return d.emitScalar(dst, scalarOp(func(a, b, _, _ uint64) uint64 {
			x, y := f.decode(a), f.decode(b)
			return uint64(c) >> (bit(x <= y) | bit(x >= y)<<1)
		}).each(t), a, b)
	}
	// An integer comparison has three outcomes, and holds either for one or for all but one.
	inverted := mask(c).count() == 2
	if inverted {
		c ^= less | equal | greater
	}
	op := loopsFor(t).less
	if c == equal {
		op = loopsFor(t).equal
	}
	if c == greater {
		a, b = b, a
	}
	return d.emitVector(dst, op, a, b, d.immediate(bit(inverted)))
}

// emitCondition consumes the inputs of set or setp. It emits p as the
// comparison and q as its complement, each joined to the third input, if any.
// For packed pairs, p compares the lower halves and q the upper halves.
func (d *decoder) emitCondition(t ptx.Type, p, q operand) {
	c, a, b := d.comparison(t), d.input(t), d.input(t)
	emitSecond := func(dst, first operand) operand {
		if halfPairTypes.has(t) {
			return d.emitVector(dst, loopsFor(ptx.U32).shiftRight, first, d.immediate(16))
		}
		return d.emitNot(dst, first)
	}
	connective, joined := choose(d, connectives)
	if !joined {
		d.emitComparison(p, t, c, a, b)
		if q != sink {
			emitSecond(q, p)
		}
		return
	}
	other := d.emitVector(d.temporary(), copyLanes, d.input(ptx.Pred)) // copied, since the input may be p
	holds := d.emitComparison(d.temporary(), t, c, a, b)
	d.emitVector(p, connective, holds, other)
	if q != sink {
		d.emitVector(q, connective, emitSecond(holds, holds), other)
	}
}

func lowerSetp(d *decoder) {
	p, q := d.destinationPair(ptx.Pred)
	d.emitCondition(d.takeType(valueTypes|narrowFloats), p, q)
}

func lowerSet(d *decoder) {
	t := d.takeType(int32Types | only(ptx.U16) | only(ptx.S16) | only(ptx.F32) | narrowFloats)
	compared := d.takeType(valueTypes | narrowFloats)
	dst, low, yes := d.destination(t), d.temporary(), uint64(math.MaxUint32)
	if t.Class() == ptx.Float {
		yes = formats[t].encode(1, toNearest)
	}
	if halfPairTypes.has(compared) {
		high := d.temporary()
		d.emitCondition(compared, low, high)
		d.emitScalar(dst, func(low, high, _, _ uint64) uint64 { return (high&1<<16 | low&1) * (yes & 0xFFFF) }, low, high)
		return
	}
	d.emitCondition(compared, low, sink)
	if t == ptx.F16 {
		d.flag(".ftz") // allowed whatever is compared
	}
	d.emitVector(dst, selectLanes, d.immediate(yes), d.immediate(0), low)
}

func lowerSelp(d *decoder) {
	t := d.takeType(valueTypes)
	d.emitVector(d.destination(t), selectLanes, d.input(t), d.input(t), d.input(ptx.Pred))
}

func lowerSlct(d *decoder) {
	t, tested := d.takeType(valueTypes), d.takeType(only(ptx.S32)|only(ptx.F32))
	dst, a, b, c := d.destination(t), d.input(t), d.input(t), d.input(tested)
	d.emitVector(dst, selectLanes, a, b, d.emitComparison(d.temporary(), tested, greater|equal, c, d.immediate(0)))
}

// floatTests classifies a number by its magnitude's bits. PTX counts zero as normal.
var floatTests = map[string]func(f format, magnitude uint64) bool{
	".finite":     func(f format, m uint64) bool { return m < f.infinity() },
	".infinite":   func(f format, m uint64) bool { return m == f.infinity() },
	".number":     func(f format, m uint64) bool { return m <= f.infinity() },
	".notanumber": func(f format, m uint64) bool { return m > f.infinity() },
	".normal":     func(f format, m uint64) bool { return m < f.infinity() && f.flush(m) == m },
	".subnormal":  func(f format, m uint64) bool { return f.flush(m) != m },
}

func lowerTestp(d *decoder) {
	test, t := mustChoose(d, floatTests, "a property to test"), d.takeType(floatTypes)
	f := formats[t]
	d.emitScalar(d.destination(ptx.Pred), func(a, _, _, _ uint64) uint64 {
		return bit(test(f, a&(f.signBit()-1)))
	}, d.input(t))
}
