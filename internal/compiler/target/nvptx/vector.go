package nvptx

import (
	"fmt"
	"strings"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// words returns the registers of 32 bits that hold an integer or a Vector, the lowest first.
func (w *writer) words(v *ir.Value) []string {
	if v.Type == ir.I32 {
		return []string{w.inRegister(v)}
	}
	if v.Type == ir.Vector && w.vectors[v] != nil {
		return w.vectors[v]
	}
	words := make([]string, v.Type.Size()/4)
	for i := range words {
		words[i] = w.register(ir.I32)
	}
	switch {
	case v.Type == ir.I64:
		w.emit("mov.b64", braced(words), w.inRegister(v))
	case v.IsConst():
		for _, word := range words {
			w.emit("mov.b32", word, 0)
		}
	default:
		w.vectors[v] = words
	}
	return words
}

func braced(names []string) string { return "{" + strings.Join(names, ", ") + "}" }

func (w *writer) extract(v *ir.Value) {
	words := w.words(v.Args[0])[v.Aux/4:]
	switch v.Mem.Size() {
	case 8:
		w.emit("mov.b64", v, braced(words[:2]))
	case 4:
		w.emit("mov.b32", v, words[0])
	default:
		w.emit(fmt.Sprintf("bfe.%c32", typed(v.Mem, 0)[1]), v, words[0], 8*(v.Aux%4), v.Mem.Bits())
	}
}

func (w *writer) insert(v *ir.Value) {
	words, at, part := append([]string(nil), w.words(v.Args[0])...), v.Aux/4, w.inRegister(v.Args[1])
	old := words[at]
	words[at] = w.register(ir.I32)
	switch v.Mem.Size() {
	case 8:
		words[at+1] = w.register(ir.I32)
		w.emit("mov.b64", braced(words[at:at+2]), part)
	case 4:
		w.emit("mov.b32", words[at], part)
	default:
		// Each digit of the selector names a byte: 0 to 3 of the old word, and 4 on of the part.
		shift, mask := 4*(v.Aux%4), int64(1)<<(4*v.Mem.Size())-1
		w.emit("prmt.b32", words[at], old, part, 0x3210&^(mask<<shift)|0x54&mask<<shift)
	}
	switch v.Type {
	case ir.I32:
		w.emit("mov.b32", v, words[0])
	case ir.I64:
		w.emit("mov.b64", v, braced(words))
	default:
		w.vectors[v] = words
	}
}
