package front

import (
	"fmt"
	"go/types"

	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

var (
	shuffles = map[string]ir.ShuffleKind{"Shuffle": ir.ShuffleIndex, "ShuffleUp": ir.ShuffleUp, "ShuffleDown": ir.ShuffleDown, "ShuffleXor": ir.ShuffleXor}
	votes    = map[string]ir.VoteKind{"All": ir.VoteAll, "Any": ir.VoteAny, "Ballot": ir.VoteBallot}
)

// warpFunction translates a call of one of package kernel's operations on a warp.
func (t *translator) warpFunction(name string, c *ssa.Call, args []value) (value, bool) {
	if kind, ok := shuffles[name]; ok {
		t.requireNoAddress(c.Type())
		lane := t.With(ir.And, t.To(ir.I32, ir.Trunc, args[1].parts[0]), 31)
		return t.shuffle(kind, c.Type(), args[0], lane), true
	}
	if kind, ok := votes[name]; ok {
		return scalar(t.Emit(ir.Value{Op: ir.Vote, Type: t.mem(c.Type()), Aux: kind, Args: args[0].parts})), true
	}
	switch name {
	case "Lane":
		return scalar(t.coordinate(ir.Lane)), true
	case "Match":
		typ := c.Call.Args[0].Type()
		t.requireNoAddress(typ)
		return scalar(t.matchLanes(typ, args[0])), true
	}
	return value{}, false
}

// requireNoAddress fails for a type whose values may mean nothing to another thread.
func (t *translator) requireNoAddress(typ types.Type) {
	if pointerIn(typ) != nil {
		t.refuse(fmt.Sprintf("the lanes of a warp cannot exchange a %s, which holds an address", t.name(typ)), "exchange an index in its place")
	}
}

// shuffle returns the v of another lane.
func (t *translator) shuffle(kind ir.ShuffleKind, typ types.Type, v value, lane *ir.Value) value {
	if t.shape(typ).large() {
		moved := t.temporary(typ)
		t.eachPart(typ, func(part types.Type, offset *ir.Value) {
			t.store(part, t.Do(ir.Offset, moved, offset), t.shuffle(kind, part, t.partOf(v, part, offset), lane))
		})
		return scalar(moved)
	}
	leaves := t.shape(typ).leaves
	words, slots := t.packLeaves(leaves, v.parts)
	for i, word := range words {
		words[i] = t.shuffleWord(kind, word, lane)
	}
	return scalar(t.unpackLeaves(leaves, words, slots)...)
}

func (t *translator) shuffleWord(kind ir.ShuffleKind, x, lane *ir.Value) *ir.Value {
	if x.Type == ir.I32 {
		return t.Emit(ir.Value{Op: ir.Shuffle, Type: ir.I32, Aux: kind, Args: []*ir.Value{x, lane}})
	}
	half := func(shift int64) *ir.Value {
		moved := t.shuffleWord(kind, t.To(ir.I32, ir.Trunc, t.With(ir.ShrU, x, shift)), lane)
		return t.With(ir.Shl, t.To(ir.I64, ir.Zext, moved), shift)
	}
	return t.Do(ir.Or, half(0), half(32))
}

// matchLanes returns a bit for each lane whose v has the same bits.
func (t *translator) matchLanes(typ types.Type, v value) *ir.Value {
	lanes := t.Const(ir.I32, -1)
	if t.shape(typ).large() {
		result := t.temporary(types.Typ[types.Uint32])
		t.Store(ir.I32, result, lanes)
		t.eachPart(typ, func(part types.Type, offset *ir.Value) {
			same := t.matchLanes(part, t.partOf(v, part, offset))
			t.Store(ir.I32, result, t.Do(ir.And, t.Load(ir.I32, result), same))
		})
		return t.Load(ir.I32, result)
	}
	words, _ := t.packLeaves(t.shape(typ).leaves, v.parts)
	if len(words) == 0 { // the lanes that have ended must still be left out
		words = append(words, t.Const(ir.I32, 0))
	}
	for _, word := range words {
		lanes = t.Do(ir.And, lanes, t.To(ir.I32, ir.Match, word))
	}
	return lanes
}

// packedSlot is where packLeaves has put a scalar.
type packedSlot struct {
	word  int
	shift int64
}

// packLeaves returns the bits of some scalars as integers, and where each scalar is. Those of
// less than 32 bits share words, so that they take fewer operations. Blank fields are left out.
func (t *translator) packLeaves(leaves []leaf, parts []*ir.Value) (words []*ir.Value, slots []packedSlot) {
	slots = make([]packedSlot, len(leaves))
	free := packedSlot{shift: 32}
	for i, l := range leaves {
		bits, width := t.asInteger(parts[i]), l.mem.Bits()
		switch {
		case l.blank:
		case width >= 32:
			slots[i].word = len(words)
			words = append(words, bits)
		default:
			if free.shift+width > 32 {
				free = packedSlot{word: len(words)}
				words = append(words, t.Const(ir.I32, 0))
			}
			field := t.With(ir.Shl, t.With(ir.And, bits, 1<<width-1), free.shift)
			words[free.word] = t.Do(ir.Or, words[free.word], field)
			slots[i] = free
			free.shift += width
		}
	}
	return words, slots
}

// unpackLeaves undoes packLeaves.
func (t *translator) unpackLeaves(leaves []leaf, words []*ir.Value, slots []packedSlot) (parts []*ir.Value) {
	for i, l := range leaves {
		if l.blank {
			parts = append(parts, t.Const(l.mem.Loaded(), 0))
			continue
		}
		x := t.With(ir.ShrU, words[slots[i].word], slots[i].shift)
		switch {
		case l.mem == ir.Bool:
			x = t.Test(ir.Ne, t.With(ir.And, x, 1), t.Const(ir.I32, 0))
		case l.mem.IsFloat():
			x = t.To(l.mem, ir.Bitcast, x)
		default:
			x = t.wrap(x, l.mem)
		}
		parts = append(parts, x)
	}
	return parts
}

// asInteger returns the bits of a number or a bool.
func (t *translator) asInteger(x *ir.Value) *ir.Value {
	switch x.Type {
	case ir.Bool:
		return t.Choose(x, t.Const(ir.I32, 1), t.Const(ir.I32, 0))
	case ir.F32:
		return t.To(ir.I32, ir.Bitcast, x)
	case ir.F64:
		return t.To(ir.I64, ir.Bitcast, x)
	}
	return x
}
