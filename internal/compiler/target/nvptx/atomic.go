package nvptx

import (
	"fmt"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

var atomics = [...]struct {
	name   string
	letter byte
}{
	ir.AtomicAdd: {".add", 'u'}, ir.AtomicMinS: {".min", 's'}, ir.AtomicMinU: {".min", 'u'}, ir.AtomicMaxS: {".max", 's'}, ir.AtomicMaxU: {".max", 'u'},
	ir.AtomicAnd: {".and", 'b'}, ir.AtomicOr: {".or", 'b'}, ir.AtomicXor: {".xor", 'b'}, ir.AtomicSwap: {".exch", 'b'}, ir.AtomicCompareAndSwap: {".cas", 'b'},
}

func (w *writer) atomic(v *ir.Value) {
	where, address := space(v.Args[0].Space), w.address(v.Args[0], 0)
	switch {
	case v.Aux == ir.AtomicAdd && v.Mem == ir.F32 && where != ".shared":
		w.addFloat(v, where, address)
	case v.Aux == ir.AtomicLoad:
		w.emit("ld.relaxed.gpu"+where+typed(v.Mem, 'u'), v, address)
	case v.Aux == ir.AtomicStore:
		w.emit("st.relaxed.gpu"+where+typed(v.Mem, 'u'), address, w.inRegister(v.Args[1]))
	default:
		a, operands := atomics[v.Aux], []any{v, address}
		for _, arg := range v.Args[1:] {
			operands = append(operands, w.inRegister(arg))
		}
		suffix := typed(v.Mem, a.letter)
		if a.letter == 'b' {
			suffix = fmt.Sprint(".b", v.Mem.Bits())
		}
		w.emit("atom"+where+a.name+suffix, operands...)
	}
}

// leastPlainAddend is the float32 2⁻¹⁰¹, the least addend that atom.add handles exactly. A
// subnormal added to a number this large changes nothing, and the sum is never subnormal.
const leastPlainAddend = "0f0D000000"

// addFloat adds atomically to a float32 that may be in global memory, where atom.add flushes
// subnormal operands and results to zero. An addend below leastPlainAddend therefore goes
// through a loop of compare-and-swap, which stores nothing if the sum is the old value.
func (w *writer) addFloat(v *ir.Value, where, address string) {
	addend, size, tiny := w.inRegister(v.Args[1]), w.register(ir.F32), w.register(ir.Bool)
	exact, again, after := w.newLabel(), w.newLabel(), w.newLabel()
	w.emit("abs.f32", size, addend)
	w.emit("setp.lt.f32", tiny, size, leastPlainAddend)
	w.emit("@"+tiny+" bra", exact)
	w.emit("atom"+where+".add.f32", v, address, addend)
	w.emit("bra", after)

	seen, sum, same := w.register(ir.F32), w.register(ir.F32), w.register(ir.Bool)
	w.placeLabel(exact)
	w.emit("ld.relaxed.gpu"+where+".b32", seen, address)
	w.placeLabel(again)
	w.emit("mov.b32", v, seen)
	w.emit("add.rn.f32", sum, v, addend)
	w.emit("setp.eq.b32", same, sum, v)
	w.emit("@"+same+" bra", after)
	w.emit("atom"+where+".cas.b32", seen, address, v, sum)
	w.emit("setp.eq.b32", same, seen, v)
	w.emit("@!"+same+" bra", again)
	w.placeLabel(after)
}
