package opt

import (
	"cmp"
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// reg2mem passes the values that are used outside their loops through variables, so that
// copying a loop breaks no use. The loops must be disjoint. [mem2reg] undoes it.
func reg2mem(f *ir.Func, loops []*ir.Loop) {
	home := make(map[*ir.Block]*ir.Loop)
	for _, l := range loops {
		for _, b := range l.Blocks {
			home[b] = l
		}
	}
	entry, variables := ir.Builder{Func: f, Block: f.Blocks[0]}, make(map[*ir.Value]*ir.Value)
	reach := func(v *ir.Value, from *ir.Block) *ir.Value {
		if home[v.Block] == nil || home[v.Block].Has(from) {
			return v
		}
		if variables[v] == nil {
			variables[v] = entry.Emit(ir.Value{Op: ir.Local, Type: ir.Ptr, Sym: &ir.Symbol{Space: ir.Private, Size: v.Type.Size(), Align: v.Type.Size()}})
		}
		return (&ir.Builder{Func: f, Block: from}).Load(v.Type, variables[v])
	}
	for _, b := range f.Blocks[1:] {
		values := b.Values
		b.Values = make([]*ir.Value, 0, len(values))
		for _, v := range values {
			for i, arg := range v.Args {
				v.Args[i] = reach(arg, b)
			}
			b.Values = append(b.Values, v)
		}
		if b.Cond != nil {
			b.Cond = reach(b.Cond, b)
		}
		for _, next := range b.Succs {
			i := slices.Index(next.Preds, b)
			for _, phi := range next.Phis {
				phi.Args[i] = reach(phi.Args[i], b)
			}
		}
	}
	for _, l := range loops {
		for _, b := range l.Blocks {
			values, builder := slices.Concat(b.Phis, b.Values), ir.Builder{Func: f, Block: b}
			b.Values = b.Values[:0]
			for _, v := range values {
				if v.Op != ir.Phi {
					b.Values = append(b.Values, v)
				}
				if variables[v] != nil {
					builder.Store(v.Type, variables[v], v)
				}
			}
		}
	}
}

// copies maps the values of a loop to those of a copy of it.
type copies map[*ir.Value]*ir.Value

func (c copies) of(v *ir.Value) *ir.Value {
	if v == nil || v.IsConst() {
		return v
	}
	return cmp.Or(c[v], v)
}

// add appends a copy of v, which is no phi, to b.
func (c copies) add(f *ir.Func, b *ir.Block, v *ir.Value) {
	copied := f.NewValue(*v)
	for i, arg := range v.Args {
		copied.Args[i] = c.of(arg)
	}
	c[v] = copied
	b.Append(copied)
}

// peel puts a copy of one iteration before the loop. The loop's exit blocks must have no phis.
// The map is scratch space, which all the iterations share.
func peel(f *ir.Func, l *ir.Loop, values copies) {
	blocks := make(map[*ir.Block]*ir.Block)
	entries := slices.DeleteFunc(slices.Clone(l.Head.Preds), l.Has)
	for _, b := range l.Blocks {
		blocks[b] = f.NewBlock()
		blocks[b].Values = make([]*ir.Value, 0, len(b.Values))
		if b != l.Head {
			blocks[b].Unroll = b.Unroll
		}
		for _, phi := range b.Phis {
			values[phi] = f.NewPhi(blocks[b], phi.Type)
		}
		for _, v := range b.Values {
			values.add(f, blocks[b], v)
		}
	}
	for _, b := range l.Blocks {
		blocks[b].Cond = values.of(b.Cond)
		for _, next := range b.Succs {
			inside, i := l.Has(next) && next != l.Head, slices.Index(next.Preds, b)
			for _, phi := range next.Phis {
				arg := values.of(phi.Args[i])
				if inside {
					phi = values[phi]
				}
				phi.Args = append(phi.Args, arg)
			}
			if inside {
				next = blocks[next]
			}
			blocks[b].Link(next)
		}
	}
	for _, pred := range entries {
		redirect(pred, blocks[l.Head], values)
	}
}

// redirect points the only edge out of b at to, which is a copy of b's present successor.
func redirect(b, to *ir.Block, phis copies) {
	old := b.Succs[0]
	for _, phi := range old.Phis {
		phis[phi].Args = append(phis[phi].Args, phi.Args[slices.Index(old.Preds, b)])
	}
	b.Unlink(0)
	b.Link(to)
}
