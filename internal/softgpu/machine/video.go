package machine

import (
	"strings"

	"github.com/gustgpu/gust/internal/format/ptx"
)

// The video instructions work on the bytes or halves of words, with more
// precision than any of their operands has.
var videoOps = map[string]func(a, b int64) int64{
	"vadd":     func(a, b int64) int64 { return a + b },
	"vsub":     func(a, b int64) int64 { return a - b },
	"vabsdiff": func(a, b int64) int64 { return max(a-b, b-a) },
	"vmin":     func(a, b int64) int64 { return min(a, b) },
	"vmax":     func(a, b int64) int64 { return max(a, b) },
	"vavrg":    func(a, b int64) int64 { return (a + b + int64(bit(a+b >= 0))) >> 1 },
}

// A video is one such instruction.
type video struct {
	*decoder
	op func(a, b int64) int64
	// Whether the result and each input is signed.
	signed, aSigned, bSigned bool
	saturates                bool
}

func lowerVideo(d *decoder) {
	name := strings.TrimRight(d.in.Opcode, "24")
	v := &video{decoder: d, op: videoOps[name]}
	if name != "vset" {
		v.signed, v.saturates = d.takeType(int32Types) == ptx.S32, d.flag(".sat")
	}
	v.aSigned, v.bSigned = d.takeType(int32Types) == ptx.S32, d.takeType(int32Types) == ptx.S32
	switch name {
	case "vset":
		c := d.comparison(ptx.S32)
		v.op = func(a, b int64) int64 { return int64(c >> (bit(a <= b) | bit(a >= b)<<1) & 1) }
	case "vshl":
		count, intermediate := d.bitCount(), integer{34, true}
		v.op = func(a, b int64) int64 { return int64(intermediate.extend(uint64(a) << count(uint64(b)))) }
	case "vshr":
		count := d.bitCount()
		v.op = func(a, b int64) int64 { return a >> count(uint64(b)) }
	}
	if name == d.in.Opcode {
		v.emitOne()
	} else {
		v.emitSeveral(uint(d.in.Opcode[len(name)] - '0'))
	}
}

// A selection is the parts of a word that an operand names: their width, and
// their numbers, lowest first.
type selection struct {
	bits  uint
	parts []uint
}

// selected consumes an operand with a selector of parts below limit bits, such
// as .b3210. Without one, it returns otherwise.
func (v *video) selected(resolve resolver, limit uint, otherwise selection) (operand, selection) {
	o := v.next()
	n, _ := o.(ptx.Name)
	if len(n.Component) < 3 {
		return resolve(o, ptx.B32, exactly), otherwise
	}
	s := selection{bits: map[byte]uint{'b': 8, 'h': 16}[n.Component[1]]}
	for _, digit := range n.Component[2:] {
		part := uint(digit - '0')
		if s.bits == 0 || part >= limit/s.bits {
			v.invalid("%s cannot select %s", v.decoder, n.Component)
			return sink, otherwise
		}
		s.parts = append([]uint{part}, s.parts...)
	}
	n.Component = ""
	return resolve(n, ptx.B32, exactly), s
}

func (s selection) extract(x uint64, i int, signed bool) int64 {
	return int64(integer{s.bits, signed}.extend(x >> (s.bits * s.parts[i])))
}

func (s selection) insert(into uint64, part uint, x int64) uint64 {
	field := lowBits(uint64(s.bits)) << (s.bits * part)
	return into&^field | uint64(x)<<(s.bits*part)&field
}

// saturate clamps the result of an instruction on one value as a GPU does, which differs from
// PTX: a whole unsigned word has no upper bound, and in a byte or a half a negative result
// becomes the largest value.
func (v *video) saturate(x int64, bits uint) int64 {
	n := integer{bits, v.signed}
	switch {
	case !v.saturates:
		return x
	case bits < 32:
		return int64(min(uint64(x), n.largest()))
	case v.signed:
		return int64(n.clamp(uint64(x), integerOf(ptx.S64)))
	}
	return max(x, 0)
}

var secondaryOps = map[string]func(a, b int64) int64{".add": videoOps["vadd"], ".min": videoOps["vmin"], ".max": videoOps["vmax"]}

func (v *video) emitOne() {
	word := selection{32, []uint{0}}
	secondary, _ := choose(v.decoder, secondaryOps)
	dst, out := v.selected(v.writable, 32, word)
	a, first := v.selected(v.readable, 32, word)
	b, second := v.selected(v.readable, 32, word)
	c := sink
	if secondary != nil || out.bits < 32 {
		c = v.input(ptx.B32)
	}
	v.emitScalar(dst, func(a, b, c, _ uint64) uint64 {
		x := v.saturate(v.op(first.extract(a, 0, v.aSigned), second.extract(b, 0, v.bSigned)), out.bits)
		if secondary != nil {
			return uint64(secondary(x, word.extract(c, 0, v.signed)))
		}
		return out.insert(c, out.parts[0], x)
	}, a, b, c)
}

func (v *video) emitSeveral(n uint) {
	bits, numbers := 32/n, []uint{0, 1, 2, 3, 4, 5, 6, 7}
	accumulates := v.flag(".add")
	dst, out := v.selected(v.writable, 32, selection{bits, numbers[:n]})
	a, first := v.selected(v.readable, 64, selection{bits, numbers[:n]})
	b, second := v.selected(v.readable, 64, selection{bits, numbers[n : 2*n]})
	if out.bits != bits || first.bits != bits || second.bits != bits || len(first.parts) != int(n) || len(second.parts) != int(n) {
		v.invalid("%s needs selectors of %d parts", v.decoder, n)
	}
	v.emitScalar(dst, func(a, b, c, _ uint64) uint64 {
		both := b<<32 | uint64(uint32(a))
		for _, part := range out.parts {
			x := v.op(first.extract(both, int(part), v.aSigned), second.extract(both, int(part), v.bSigned))
			if v.saturates {
				x = int64(integer{bits, v.signed}.clamp(uint64(x), integerOf(ptx.S64)))
			}
			if accumulates {
				c += uint64(x)
			} else {
				c = out.insert(c, part, x)
			}
		}
		return c
	}, a, b, v.input(ptx.B32))
}
