// Package ir is the form that a kernel has between Go and a device's code: one
// function of scalar operations in static single assignment, with every call
// inlined and every run-time check of Go's spelled out. It knows of no target.
//
// [Encode] and [Decode] turn it into the text that generated files store, and [Verify] checks it.
package ir

import (
	"slices"

	"github.com/gustgpu/gust/internal/core/program"
)

// Value is an operation and its result.
type Value struct {
	ID    int32
	Op    Op
	Type  Type
	Mem   Type  // the type in memory of a load or a store, or the type that Wrap truncates to
	Space Space // where a pointer may point, which the last pass infers
	Args  []*Value
	Aux   int64
	Sym   *Symbol
	Site  *program.Site
	Tile  *TileOp
	Block *Block // nil for a constant
	At    *Origin
}

// IsConst reports whether v is a constant. Its Aux then holds an integer with its
// sign extended, the bits of a float, or 0 or 1.
func (v *Value) IsConst() bool { return v.Op == Const }

// Is reports whether v is the constant c.
func (v *Value) Is(c int64) bool { return v.Op == Const && v.Aux == c }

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
	// Unroll says how to unroll the loop that the block heads: by that factor, [Fully], or if it
	// is 0 as the passes see fit.
	Unroll int
	// Remainder marks the head of a loop that runs the iterations which an unrolled one has left.
	Remainder bool

	// [Func.Order] sets these.
	Idom        *Block
	rank        int
	enter, exit int
}

// Fully asks for a loop to be unrolled in full, if its iterations can be counted.
const Fully = -1

// Faults reports whether every thread that reaches b stops there at a check.
func (b *Block) Faults() bool {
	n := len(b.Values)
	return n > 0 && b.Values[n-1].Op == Check && b.Values[n-1].Args[0].Is(0)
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

// Func is a kernel, or the function that gives the elements of a tile.
type Func struct {
	Name      string
	At        *Origin
	Threads   [3]int // of the only block that it runs in, or 0s
	Params    []program.Param
	Variables []program.Variable
	Sites     []*program.Site // as they are numbered in the stored kernel
	Declared  []*Symbol       // likewise
	Blocks    []*Block        // the first is the entry, and has no predecessor

	Elementwise bool // it is the function of a [TileMap], and no kernel
	Draft       bool // its tiles are as the front end leaves them, without shapes

	// Refusals are code that no device can run, in the form of checks that always fail. One is an
	// error only if it is left after the common passes.
	Refusals map[*program.Site]*Error

	// Lowering sets these.
	Limits   Limits
	Assumed  program.Assumption
	Flat     bool   // the device must be given each block as one row of threads
	Tables   []byte // what a target keeps in a buffer, since its code cannot hold it
	Assembly []string
	Formulas []*Func  // each is one block, which starts with its [Input] and ends with its [Yield]
	Launch   *Launch  // nil unless the code uses tensor cores
	Remarks  []string // on what has been chosen, for someone who tunes the kernel

	values, blocks int
	constants      map[constant]*Value
	spare          []Value // values and arguments are allocated many at a time
	spareArgs      []*Value
	unused         []*Value // made by a [Builder], which then found a simpler value
}

// Limits are what a target allows a launch. A size of 0 stands for any positive int32.
type Limits struct {
	Block, Grid  [3]int64
	DynamicBytes int64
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

// Renumber closes the gaps between the IDs of the values, and keeps their order. Tables by ID
// then stay small. It leaves them be while the gaps are few.
func (f *Func) Renumber() {
	used := len(f.constants)
	for _, b := range f.Blocks {
		used += len(b.Phis) + len(b.Values)
	}
	if f.values <= used+used/4 {
		return
	}
	ids := newIDs.Take(f.values)
	defer newIDs.Return(ids)
	for _, v := range f.constants {
		ids[v.ID] = 1
	}
	for v := range f.All {
		ids[v.ID] = 1
	}
	f.values = 0
	for old, taken := range ids {
		ids[old] = int32(f.values)
		f.values += int(taken)
	}
	for _, v := range f.constants {
		v.ID = ids[v.ID]
	}
	for v := range f.All {
		v.ID = ids[v.ID]
	}
}

var newIDs Scratch[int32]

// NumBlocks returns a number above every block's ID.
func (f *Func) NumBlocks() int { return f.blocks }

// batch is how many values are allocated at a time. With the allocator's header they just fit one of its sizes.
const batch = 127

func (f *Func) newArgs(n int) (args []*Value) {
	if len(f.spareArgs) < n {
		f.spareArgs = make([]*Value, max(n, 2*batch))
	}
	args, f.spareArgs = f.spareArgs[:n:n], f.spareArgs[n:]
	return args
}

// NewValue returns a copy of v with an ID and arguments of its own, in no block.
func (f *Func) NewValue(v Value) *Value {
	made := f.newValue(v.Op, v.Type, v.Args)
	made.Mem, made.Aux, made.Sym, made.Site, made.Tile, made.At = v.Mem, v.Aux, v.Sym, v.Site, v.Tile, v.At
	return made
}

func (f *Func) newValue(op Op, t Type, args []*Value) (made *Value) {
	last := len(f.unused) - 1
	if last >= 0 {
		made, f.unused = f.unused[last], f.unused[:last]
		*made = Value{Args: made.Args}
	} else {
		if len(f.spare) == 0 {
			f.spare = make([]Value, batch)
		}
		made, f.spare = &f.spare[0], f.spare[1:]
	}
	if len(made.Args) != len(args) {
		made.Args = f.newArgs(len(args))
	}
	copy(made.Args, args)
	made.ID, made.Op, made.Type = int32(f.values), op, t
	f.values++
	return made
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
		for _, list := range [...][]*Value{b.Phis, b.Values} { // with b.All, Go would not inline this
			for _, v := range list {
				if !yield(v) {
					return
				}
			}
		}
	}
}

// Any reports whether f has a value of which something is true.
func (f *Func) Any(is func(*Value) bool) bool {
	for v := range f.All {
		if is(v) {
			return true
		}
	}
	return false
}
