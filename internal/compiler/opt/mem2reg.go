package opt

import (
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// slot is one scalar of a variable.
type slot struct {
	local  *ir.Value
	offset int64
}

func slotOf(access *ir.Value) slot {
	base, offset := access.Args[0].Base()
	return slot{base, offset}
}

// promotable returns, by ID, the variables that are only loaded and stored, at constant offsets.
// It rewrites the accesses of those whose parts have several types.
func promotable(f *ir.Func) (locals []bool) {
	declares := func(b *ir.Block) bool {
		return slices.ContainsFunc(b.Values, func(v *ir.Value) bool { return v.Op == ir.Local })
	}
	if !slices.ContainsFunc(f.Blocks, declares) {
		return nil
	}
	cells, escaped := make(map[*ir.Value][]cell), make(map[*ir.Value]bool)
	for v := range f.All {
		for i, arg := range v.Args {
			if arg.Type != ir.Ptr {
				continue
			}
			base, _ := arg.Base()
			switch {
			case base.Op != ir.Local || v.Op == ir.Offset && v.Args[1].IsConst():
			case i == 0 && (v.Op == ir.Load || v.Op == ir.Store):
				cells[base] = append(cells[base], cellOf(v))
			default:
				escaped[base] = true
			}
		}
	}
	punned := make(map[*ir.Value]map[cell]cell)
	for local, list := range cells {
		if escaped[local] {
			continue
		}
		covers, ok := mergeCells(list)
		if !ok {
			continue
		}
		if locals == nil {
			locals = make([]bool, f.NumValues())
		}
		locals[local.ID] = true
		if covers != nil {
			punned[local] = covers
		}
	}
	if len(punned) > 0 {
		unpun(f, punned)
	}
	return locals
}

// promoter finds the value that a slot has at a place in the code, adding phis as it goes.
// The phis that turn out to be trivial are left for [clean] to remove.
type promoter struct {
	f           *ir.Func
	last, first map[slotIn]*ir.Value // at the end of a block, and at its start
	unfilled    []slotIn
}

type slotIn struct {
	slot
	block *ir.Block
}

// mem2regFixpoint repeats mem2reg until no variable is left to promote. One pass is not
// enough, since a variable may hold the address of another.
func mem2regFixpoint(f *ir.Func) {
	clean(f)
	mem2regAgain(f)
}

// mem2regAgain is mem2regFixpoint for a function that is clean.
func mem2regAgain(f *ir.Func) {
	for mem2reg(f) {
		clean(f)
	}
}

// mem2reg turns variables in memory into SSA values, and reports whether there were any.
func mem2reg(f *ir.Func) bool {
	locals := promotable(f)
	if locals == nil {
		return false
	}
	p := promoter{f: f, last: make(map[slotIn]*ir.Value), first: make(map[slotIn]*ir.Value)}
	var loads []*ir.Value // the loads that no store precedes in their block
	for _, b := range f.Blocks {
		kept := b.Values[:0]
		for _, v := range b.Values {
			if v.Op != ir.Load && v.Op != ir.Store || !locals[slotOf(v).local.ID] {
				kept = append(kept, v)
			} else if v.Op == ir.Store {
				p.last[slotIn{slotOf(v), b}] = v.Args[1]
			} else if stored, ok := p.last[slotIn{slotOf(v), b}]; ok {
				v.Become(stored)
			} else {
				loads = append(loads, v)
			}
		}
		b.Values = kept
	}
	for _, v := range loads {
		v.Become(p.atStart(slotIn{slotOf(v), v.Block}, v.Type))
	}
	for ; len(p.unfilled) > 0; p.unfilled = p.unfilled[1:] {
		s := p.unfilled[0]
		phi := p.first[s]
		for _, pred := range s.block.Preds {
			phi.Args = append(phi.Args, p.atEnd(slotIn{s.slot, pred}, phi.Type))
		}
	}
	return true
}

func (p *promoter) atEnd(s slotIn, t ir.Type) *ir.Value {
	v := p.last[s]
	if v != nil {
		return v
	}
	return p.atStart(s, t)
}

func (p *promoter) atStart(s slotIn, t ir.Type) *ir.Value {
	v := p.first[s]
	switch {
	case v != nil:
	case s.block == s.local.Block:
		v = p.f.Const(t, 0)
	case len(s.block.Preds) == 1:
		v = p.atEnd(slotIn{s.slot, s.block.Preds[0]}, t)
	default:
		v = p.f.NewPhi(s.block, t)
		p.unfilled = append(p.unfilled, s)
	}
	p.first[s] = v
	return v
}
