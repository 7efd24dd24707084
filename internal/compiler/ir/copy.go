package ir

import "slices"

// Become makes every use of v a use of other, once copies are next resolved.
func (v *Value) Become(other *Value) { v.Op, v.Args = Copy, append(v.Args[:0], other) }

func (v *Value) isCopy() bool { return v.Op == Copy }

// Resolved returns what v is a copy of, or v.
func (v *Value) Resolved() *Value {
	for v.isCopy() {
		v = v.Args[0]
	}
	return v
}

// ResolveArgs removes the copies from the arguments of v, and reports whether there were any.
func (v *Value) ResolveArgs() (changed bool) {
	for i, arg := range v.Args {
		if arg.isCopy() {
			v.Args[i], changed = arg.Resolved(), true
		}
	}
	return changed
}

// ResolveEnds removes the copies from the phis and the condition of b.
func (b *Block) ResolveEnds() {
	b.Phis = slices.DeleteFunc(b.Phis, (*Value).isCopy)
	for _, phi := range b.Phis {
		phi.ResolveArgs()
	}
	if b.Cond != nil {
		b.Cond = b.Cond.Resolved()
	}
}

// ResolveCopies removes all the copies.
func (f *Func) ResolveCopies() {
	for _, b := range f.Blocks {
		b.ResolveEnds()
		b.Values = slices.DeleteFunc(b.Values, (*Value).isCopy)
		for _, v := range b.Values {
			v.ResolveArgs()
		}
	}
}

// DropTrivialPhis makes copies of those phis of some blocks that have one value, and reports
// whether there were any.
func DropTrivialPhis(blocks []*Block) (dropped bool) {
	for changed := true; changed; dropped = dropped || changed {
		changed = false
		for _, b := range blocks {
			for _, phi := range b.Phis {
				if phi.isCopy() {
					continue
				}
				phi.ResolveArgs()
				first := slices.IndexFunc(phi.Args, func(a *Value) bool { return a != phi })
				if first >= 0 && !slices.ContainsFunc(phi.Args, func(a *Value) bool { return a != phi && a != phi.Args[first] }) {
					phi.Become(phi.Args[first])
					changed = true
				}
			}
		}
	}
	return dropped
}
