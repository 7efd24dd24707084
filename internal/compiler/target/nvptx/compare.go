package nvptx

import "github.com/gustgpu/gust/internal/compiler/ir"

// compare writes a comparison of two integers or two pointers.
func (w *writer) compare(v, x, y *ir.Value) {
	result, suffix := w.operand(v), typed(x.Type, 's')
	var left, right string
	if x.Type == ir.Ptr && space(x.Space) != space(y.Space) {
		left, right = w.generic(x), w.generic(y)
	} else {
		left, right = w.operand(x), w.operand(y)
	}
	if v.Op == ir.Ne {
		w.differs(suffix, result, left, right)
		return
	}
	instruction := plain[v.Op]
	w.emit(instruction.opcode+typed(x.Type, instruction.letter), result, left, right)
}

// differs sets the predicate result if two integers differ. It negates setp.eq, because
// setp.ne triggers a bug in NVIDIA's assembler.
//
// Where a branch, a ret or an exit on "setp.ne x, C" has shown that x is the constant C,
// ptxas puts C in the place of x. If it has already folded a complement of x into the
// instruction that uses it, the complement is lost. Experiments with ptxas 13.0, for
// sm_75 to sm_120, show how far the bug reaches:
//
//   - It takes setp.ne on 32 or 64 bits, with the constant on either side, and either
//     sense of the branch. With setp.eq, an ordered comparison, 16 bits or floats,
//     ptxas puts no constant in, and neither does it for selp.
//   - On 32 bits it loses an xor with -1 whatever uses the result, also when ptxas has
//     itself deduced that the mask is -1. On both widths it loses a not that feeds a
//     logical operation.
//   - It keeps neg, abs, lop3, a subtraction from -1, and the signs of floats.
//
// ptxas 12.0, 12.6 and 13.1 lose the not in the same way. Writing complements differently
// is not enough, since any xor may turn out to be one. Without setp.ne, none of these
// versions makes the substitution.
func (w *writer) differs(suffix, result, x, y string) {
	equal := w.register(ir.Bool)
	w.emit("setp.eq"+suffix, equal, x, y)
	w.emit("not.pred", result, equal)
}
