package ir

import (
	"cmp"
	"slices"
)

// Split moves the values of b from i on, with its end, to a new block that follows it.
func (f *Func) Split(b *Block, i int) *Block {
	rest := f.NewBlock()
	for _, v := range b.Values[i:] {
		rest.Append(v)
	}
	for _, next := range b.Succs {
		next.Preds[slices.Index(next.Preds, b)] = rest
	}
	rest.Cond, rest.Succs = b.Cond, b.Succs
	b.Values, b.Cond, b.Succs = b.Values[:i:i], nil, nil
	b.Link(rest)
	return rest
}

// Funnel leads the edges from some predecessors of a block through a new one, which it returns.
func (f *Func) Funnel(to *Block, from ...*Block) *Block {
	middle := f.NewBlock()
	middle.Preds = slices.Clone(from)
	for _, phi := range to.Phis {
		var kept, moved []*Value
		for i, pred := range to.Preds {
			if !slices.Contains(from, pred) {
				kept = append(kept, phi.Args[i])
			}
		}
		for _, pred := range from {
			moved = append(moved, phi.Args[slices.Index(to.Preds, pred)])
		}
		merged := moved[0]
		if slices.ContainsFunc(moved, func(arg *Value) bool { return arg != merged }) {
			merged = f.NewPhi(middle, phi.Type)
			merged.Args = moved
		}
		phi.Args = slices.Concat(kept, []*Value{merged})
	}
	for _, pred := range middle.Preds {
		pred.Succs[slices.Index(pred.Succs, to)] = middle
	}
	to.Preds = slices.DeleteFunc(to.Preds, func(pred *Block) bool { return slices.Contains(middle.Preds, pred) })
	middle.Link(to)
	return middle
}

// MapUses replaces each use of a value. The block is where the use is, which for the argument of a
// phi is the predecessor. Values that replace adds to that block come just before the use.
func (f *Func) MapUses(replace func(v *Value, in *Block) *Value) {
	for _, b := range f.Blocks {
		values := b.Values
		b.Values = make([]*Value, 0, len(values))
		for _, v := range values {
			for i, arg := range v.Args {
				v.Args[i] = replace(arg, b)
			}
			b.Values = append(b.Values, v)
		}
		if b.Cond != nil {
			b.Cond = replace(b.Cond, b)
		}
		for _, next := range b.Succs {
			i := slices.Index(next.Preds, b)
			for _, phi := range next.Phis {
				phi.Args[i] = replace(phi.Args[i], b)
			}
		}
	}
}

// Variable adds a variable of the thread's to the entry block, and returns its address.
func (f *Func) Variable(t Type) *Value {
	local := f.NewValue(Value{Op: Local, Type: Ptr, Sym: &Symbol{Space: Private, Size: t.Size(), Align: t.Size()}})
	local.Block = f.Blocks[0]
	local.Block.Values = slices.Insert(local.Block.Values, 0, local)
	return local
}

// StoreEach follows each value of b that has a variable with a store to that.
func (f *Func) StoreEach(b *Block, variables map[*Value]*Value) {
	values, builder := slices.Concat(b.Phis, b.Values), Builder{Func: f, Block: b}
	b.Values = b.Values[:0]
	for _, v := range values {
		if v.Op != Phi {
			b.Values = append(b.Values, v)
		}
		if variables[v] != nil {
			builder.Store(v.Type, variables[v], v)
		}
	}
}

// Copies maps the values of some code to those of a copy of it.
type Copies map[*Value]*Value

// Of returns the copy of v, or else v, which may be nil.
func (c Copies) Of(v *Value) *Value {
	if v == nil || v.IsConst() {
		return v
	}
	return cmp.Or(c[v], v)
}

// Add appends a copy of v, which is no phi, to b.
func (c Copies) Add(f *Func, b *Block, v *Value) {
	copied := f.NewValue(*v)
	for i, arg := range v.Args {
		copied.Args[i] = c.Of(arg)
	}
	c[v] = copied
	b.Append(copied)
}

// Blocks copies blocks, which must be in order, and returns the copy of each. An edge to a block that
// is not copied leads from the copy to the original.
func (c Copies) Blocks(f *Func, originals []*Block) map[*Block]*Block {
	blocks := make(map[*Block]*Block, len(originals))
	for _, b := range originals {
		blocks[b] = f.NewBlock()
		blocks[b].Values, blocks[b].Unroll = make([]*Value, 0, len(b.Values)), b.Unroll
		for _, phi := range b.Phis {
			c[phi] = f.NewPhi(blocks[b], phi.Type)
		}
		for _, v := range b.Values {
			c.Add(f, blocks[b], v)
		}
	}
	for _, b := range originals {
		blocks[b].Cond = c.Of(b.Cond)
		for _, next := range b.Succs {
			inside, i := blocks[next] != nil, slices.Index(next.Preds, b)
			for _, phi := range next.Phis {
				arg := c.Of(phi.Args[i])
				if inside {
					phi = c[phi]
				}
				phi.Args = append(phi.Args, arg)
			}
			if inside {
				next = blocks[next]
			}
			blocks[b].Link(next)
		}
	}
	return blocks
}

// Redirect points the only edge out of b at to, which is the copy of b's present successor.
func (c Copies) Redirect(b, to *Block) {
	old := b.Succs[0]
	for _, phi := range old.Phis {
		c[phi].Args = append(c[phi].Args, phi.Args[slices.Index(old.Preds, b)])
	}
	b.Unlink(0)
	b.Link(to)
}
