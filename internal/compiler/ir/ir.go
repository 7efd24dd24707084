// Package ir is the form that a kernel has between Go and a device's code: one
// function of scalar operations in static single assignment, with every call
// inlined and every run-time check of Go's spelled out. It knows of no target.
package ir

import (
	"slices"

	"github.com/gustgpu/gust/internal/core/program"
)

// Type is the type of a value, or of a place in memory.
type Type uint8

// The types. Integers have no sign: operations do. I8, U8, I16 and U16 exist only in
// memory, and are an I32 once loaded.
const (
	Void Type = iota
	Bool
	I32
	I64
	F32
	F64
	Ptr
	I8
	U8
	I16
	U16
)

// Size returns the bytes that t takes in memory.
func (t Type) Size() int64 {
	return [...]int64{Bool: 1, I32: 4, I64: 8, F32: 4, F64: 8, Ptr: 8, I8: 1, U8: 1, I16: 2, U16: 2}[t]
}

// Bits is Size in bits.
func (t Type) Bits() int64 { return 8 * t.Size() }

// Loaded returns the type of a value that is loaded as t.
func (t Type) Loaded() Type {
	if t >= I8 {
		return I32
	}
	return t
}

// IsInt reports whether t is I32 or I64.
func (t Type) IsInt() bool { return t == I32 || t == I64 }

// Space is a set of address spaces.
type Space uint8

// The address spaces.
const (
	Global  Space = 1 << iota // the buffers that a kernel takes as arguments
	Table                     // constant data
	Shared                    // shared by the threads of a block
	Private                   // one thread's variables
)

// Symbol is a piece of memory.
type Symbol struct {
	Space Space
	Size  int64  // -1 for dynamic shared memory
	Align int64  // of its start
	Data  []byte // of a table
	Param int    // the index of the kernel's parameter, if Space is Global
	Name  string // for messages
	// Zeroed asks a back end to clear shared memory before any thread of a block starts
	// on the kernel's code.
	Zeroed bool
}

// Value is an operation and its result.
type Value struct {
	ID    int
	Op    Op
	Type  Type
	Mem   Type  // the type in memory of a load or a store, or the type that Wrap truncates to
	Space Space // where a pointer may point, which the last pass infers
	Args  []*Value
	Aux   int64
	Sym   *Symbol
	Site  *program.Site
	Block *Block // nil for a constant
	At    *Origin
}

// IsConst reports whether v is a constant. Its Aux then holds an integer with its
// sign extended, the bits of a float, or 0 or 1.
func (v *Value) IsConst() bool { return v.Op == Const }

// Is reports whether v is the constant c.
func (v *Value) Is(c int64) bool { return v.Op == Const && v.Aux == c }

// Become makes every use of v a use of other, once copies are next resolved.
func (v *Value) Become(other *Value) { v.Op, v.Args = Copy, []*Value{other} }

// Resolved returns what v is a copy of, or v.
func (v *Value) Resolved() *Value {
	for v.Op == Copy {
		v = v.Args[0]
	}
	return v
}

// Base splits a pointer into another and a constant offset.
func (v *Value) Base() (*Value, int64) {
	if v.Op == Offset && v.Args[1].IsConst() {
		return v.Args[0], v.Args[1].Aux
	}
	return v, 0
}

// Block is a basic block. If it has no successor, the thread ends after it. If it has
// two, control goes to the first when Cond is true.
type Block struct {
	ID           int
	Phis, Values []*Value
	Cond         *Value
	Preds, Succs []*Block
	Rolled       bool // the block heads a loop that is not worth unrolling

	// [Func.Order] sets these.
	Idom        *Block
	rank        int
	enter, exit int
}

// Append makes v the last value of b.
func (b *Block) Append(v *Value) {
	v.Block = b
	b.Values = append(b.Values, v)
}

// Link adds an edge from b to next. The caller adds an argument to each phi of next.
func (b *Block) Link(next *Block) {
	b.Succs, next.Preds = append(b.Succs, next), append(next.Preds, b)
}

// Unlink removes the edge to b's successor i, and that edge's argument from each phi of
// the successor. It relies on there being at most one edge between two blocks.
func (b *Block) Unlink(i int) {
	next := b.Succs[i]
	at := slices.Index(next.Preds, b)
	b.Succs, b.Cond = slices.Delete(b.Succs, i, i+1), nil
	next.Preds = slices.Delete(next.Preds, at, at+1)
	for _, phi := range next.Phis {
		if phi.Op == Phi {
			phi.Args = slices.Delete(phi.Args, at, at+1)
		}
	}
}

// Func is a kernel.
type Func struct {
	Name   string
	At     *Origin
	Params []program.Param
	Blocks []*Block // the first is the entry, and has no predecessor

	values, blocks int
	constants      map[constant]*Value
}

type constant struct {
	t    Type
	bits int64
}

// NewBlock adds an empty block.
func (f *Func) NewBlock() *Block {
	b := &Block{ID: f.blocks}
	f.blocks++
	f.Blocks = append(f.Blocks, b)
	return b
}

// NumValues returns a number above every value's ID.
func (f *Func) NumValues() int { return f.values }

// NumBlocks returns a number above every block's ID.
func (f *Func) NumBlocks() int { return f.blocks }

// NewValue returns a copy of v with an ID and arguments of its own, in no block.
func (f *Func) NewValue(v Value) *Value {
	v.ID, v.Args, v.Block = f.values, slices.Clone(v.Args), nil
	f.values++
	return &v
}

// NewPhi adds a phi with no arguments to b.
func (f *Func) NewPhi(b *Block, t Type) *Value {
	phi := f.NewValue(Value{Op: Phi, Type: t})
	phi.Block = b
	b.Phis = append(b.Phis, phi)
	return phi
}

// Const returns the constant of type t with the given bits. Equal constants are one value.
func (f *Func) Const(t Type, bits int64) *Value {
	switch t {
	case I32, F32:
		bits = int64(int32(bits))
	case Bool:
		bits &= 1
	}
	key := constant{t, bits}
	v := f.constants[key]
	if v == nil {
		if f.constants == nil {
			f.constants = make(map[constant]*Value)
		}
		v = f.NewValue(Value{Op: Const, Type: t, Aux: bits})
		f.constants[key] = v
	}
	return v
}

// All yields the phis and the values of b.
func (b *Block) All(yield func(*Value) bool) {
	for _, list := range [...][]*Value{b.Phis, b.Values} {
		for _, v := range list {
			if !yield(v) {
				return
			}
		}
	}
}

// All yields every value but the constants.
func (f *Func) All(yield func(*Value) bool) {
	for _, b := range f.Blocks {
		for v := range b.All {
			if !yield(v) {
				return
			}
		}
	}
}
