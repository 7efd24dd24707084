package ir

import "math"

// Builder appends values to a block, in their simplest form.
type Builder struct {
	*Func
	Block *Block
	At    *Origin
	// Known, if set, holds the pure values added so far, which Add reuses as common
	// subexpressions. The blocks must then be visited in the order of [Func.Order].
	Known *Known
}

// Add appends v, or returns another value that equals it.
func (b *Builder) Add(v *Value) *Value {
	traits := ops[v.Op].traits
	if traits&commutes != 0 && (v.Args[0].IsConst() || !v.Args[1].IsConst() && v.Args[0].ID > v.Args[1].ID) {
		v.Args[0], v.Args[1] = v.Args[1], v.Args[0]
	}
	var simpler *Value
	if traits&rigid == 0 || v.Args[0].IsConst() {
		simpler = b.simplify(v)
	}
	if simpler == nil && b.Known != nil && traits&pure != 0 {
		simpler = b.Known.find(v, b.Block)
	}
	if simpler != nil {
		return simpler
	}
	b.Block.Append(v)
	return v
}

// Emit adds a copy of v.
func (b *Builder) Emit(v Value) *Value { return b.addNew(b.NewValue(v)) }

// addNew is Add for a value that nothing else refers to.
func (b *Builder) addNew(v *Value) *Value {
	v.At = b.At
	result := b.Add(v)
	if result != v {
		b.unused = append(b.unused, v)
		if int(v.ID) == b.values-1 { // tables by ID then stay small
			b.values--
		}
	}
	return result
}

// To adds an operation whose result has type t.
func (b *Builder) To(t Type, op Op, args ...*Value) *Value {
	return b.addNew(b.newValue(op, t, args))
}

// Do adds an operation whose result has the type of its first argument.
func (b *Builder) Do(op Op, args ...*Value) *Value { return b.To(args[0].Type, op, args...) }

// With is Do for x and a constant.
func (b *Builder) With(op Op, x *Value, c int64) *Value {
	if op == Shl || op == ShrS || op == ShrU {
		return b.Do(op, x, b.Const(I32, c))
	}
	return b.Do(op, x, b.Const(x.Type, c))
}

// Test adds a comparison.
func (b *Builder) Test(op Op, x, y *Value) *Value { return b.To(Bool, op, x, y) }

// Not negates a Bool.
func (b *Builder) Not(x *Value) *Value { return b.With(Xor, x, 1) }

// Choose adds a Select.
func (b *Builder) Choose(cond, yes, no *Value) *Value { return b.To(yes.Type, Select, cond, yes, no) }

// Int returns an I64.
func (b *Builder) Int(c int64) *Value { return b.Const(I64, c) }

// Float returns the F32 or the F64 that is nearest to x.
func (b *Builder) Float(t Type, x float64) *Value {
	if t == F32 {
		return b.Const(t, int64(math.Float32bits(float32(x))))
	}
	return b.Const(t, int64(math.Float64bits(x)))
}

// Plus returns the pointer p moved by a constant number of bytes.
func (b *Builder) Plus(p *Value, bytes int64) *Value { return b.Do(Offset, p, b.Int(bytes)) }

// Rank returns the number of the thread in its block, counted along X first, and how many there are.
func (b *Builder) Rank() (rank, threads *Value) {
	place := func(c Coordinate) *Value { return b.Emit(Value{Op: Place, Type: I32, Aux: c}) }
	rank, threads = place(Thread+2), place(BlockSize+2)
	for _, axis := range [...]Coordinate{1, 0} {
		extent := place(BlockSize + axis)
		rank = b.Do(Add, b.Do(Mul, rank, extent), place(Thread+axis))
		threads = b.Do(Mul, threads, extent)
	}
	return rank, threads
}

// Load adds a load.
func (b *Builder) Load(mem Type, p *Value) *Value {
	return b.Emit(Value{Op: Load, Type: mem.Loaded(), Mem: mem, Args: []*Value{p}})
}

// Store adds a store.
func (b *Builder) Store(mem Type, p, x *Value) {
	b.Emit(Value{Op: Store, Mem: mem, Args: []*Value{p, x}})
}

// Extract returns the mem at a byte of an integer or a Vector.
func (b *Builder) Extract(whole *Value, mem Type, at int64) *Value {
	return b.Emit(Value{Op: Extract, Type: mem.Loaded(), Mem: mem, Aux: at, Args: []*Value{whole}})
}

// Insert returns an integer or a Vector, with part as the mem at one of its bytes.
func (b *Builder) Insert(whole, part *Value, mem Type, at int64) *Value {
	return b.Emit(Value{Op: Insert, Type: whole.Type, Mem: mem, Aux: at, Args: []*Value{whole, part}})
}

// Branch ends the block, and returns two new ones that follow it.
func (b *Builder) Branch(cond *Value) (yes, no *Block) {
	yes, no = b.NewBlock(), b.NewBlock()
	b.Block.Cond = cond
	b.Block.Link(yes)
	b.Block.Link(no)
	return yes, no
}
