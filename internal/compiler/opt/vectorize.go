package opt

import (
	"cmp"
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// vectorize merges loads of neighbouring memory into one wide load, and stores likewise. A wide
// load takes the place of its first part, and a wide store of its last. Offsets must have been
// absorbed.
func vectorize(f *ir.Func) {
	v := &vectorizer{f: f, of: pointsTo(f), needs: make(map[*ir.Value]int64)}
	defer v.of.release()
	var bases []*ir.Value
	for access := range f.All {
		if v.suits(access) {
			bases = append(bases, access.Args[0])
		}
	}
	v.aligned = newAlignments(f, bases)
	for _, b := range f.Blocks {
		// Were loads and stores moved at once, two could cross that never passed each other's place.
		for _, op := range [...]ir.Op{ir.Load, ir.Store} {
			v.block(b, op)
		}
	}
	f.ResolveCopies()
	f.Assumed.Disjoint = v.usedDisjoint
	assumeLess(f, v.needs)
}

type vectorizer struct {
	f       *ir.Func
	of      *pointers
	aligned *alignments

	needs        map[*ir.Value]int64 // the alignment that each pointer has been relied on to have
	usedDisjoint bool
	wide         map[*ir.Value]*wideAccess // by its parts, in the current block
}

// wideAccess is some loads, or some stores, that cover an aligned stretch of memory.
type wideAccess struct {
	cell
	parts  []*ir.Value // in the order of the code
	loaded *ir.Value
}

// run is accesses through one pointer that can be moved to each other.
type run struct {
	members []*ir.Value
	passed  []*ir.Value // the stores through the same pointer that a later load would pass
	// disjointFrom is the number of members before the first other buffer that the run has passed, or 0.
	disjointFrom int
}

// The bounds on the search.
const maxRuns, maxMembers = 32, 256

func (v *vectorizer) suits(access *ir.Value) bool {
	if access.Op != ir.Load && access.Op != ir.Store || !hasBits(access.Mem) || access.Mem == ir.Vector {
		return false
	}
	s := v.of.only(access.Args[0])
	return s != nil && s.Space&(ir.Global|ir.Shared|ir.Table) != 0
}

func overlap(a, b *ir.Value) bool { return a.Aux < b.Aux+b.Mem.Size() && b.Aux < a.Aux+a.Mem.Size() }

func overlapsAny(list []*ir.Value, access *ir.Value) bool {
	return slices.ContainsFunc(list, func(other *ir.Value) bool { return overlap(other, access) })
}

func (v *vectorizer) block(b *ir.Block, op ir.Op) {
	v.wide = nil
	var runs []*run
	for _, next := range b.Values {
		if !next.Op.HasEffect() && next.Op != ir.Load {
			continue
		}
		runs = slices.DeleteFunc(runs, func(r *run) bool {
			ends := len(r.members) == maxMembers || !v.passes(r, next)
			if ends {
				v.plan(r)
			}
			return ends
		})
		if next.Op != op || !v.suits(next) {
			continue
		}
		i := slices.IndexFunc(runs, func(r *run) bool { return r.members[0].Args[0] == next.Args[0] })
		if i >= 0 {
			runs[i].members = append(runs[i].members, next)
			continue
		}
		runs = append(runs, &run{members: []*ir.Value{next}})
		if len(runs) > maxRuns {
			v.plan(runs[0])
			runs = runs[1:]
		}
	}
	for _, r := range runs {
		v.plan(r)
	}
	if v.wide != nil {
		v.rewrite(b)
	}
}

// passes reports whether a run can go on beyond a load or an effect.
func (v *vectorizer) passes(r *run, next *ir.Value) bool {
	first := r.members[0]
	if next.Op != ir.Load && next.Op != ir.Store {
		return false
	}
	if next.Args[0] == first.Args[0] {
		switch {
		case first.Op == ir.Store:
			return !overlapsAny(r.members, next)
		case next.Op == ir.Load:
			return !overlapsAny(r.passed, next)
		}
		r.passed = append(r.passed, next)
		return true
	}
	if first.Op == ir.Load && next.Op == ir.Load {
		return true
	}
	own := v.of.only(first.Args[0])
	for other := range v.of.targets(next.Args[0]) {
		switch {
		case own == other, own.Size < 0 && other.Size < 0:
			return false
		case own.Space != ir.Global || other.Space != ir.Global:
		case !v.f.Assumed.Disjoint:
			return false
		case r.disjointFrom == 0:
			r.disjointFrom = len(r.members)
		}
	}
	return true
}

// plan groups the members of a run into wide accesses.
func (v *vectorizer) plan(r *run) {
	if len(r.members) < 2 {
		return
	}
	base := r.members[0].Args[0]
	left := slices.Clone(r.members)
	for width := int64(v.aligned.of[base.ID]); width > 1; width /= 2 {
		start := func(access *ir.Value) int64 { return access.Aux &^ (width - 1) }
		slices.SortStableFunc(left, func(a, b *ir.Value) int { return cmp.Compare(start(a), start(b)) })
		var rest []*ir.Value
		for len(left) > 0 {
			n := 1
			for n < len(left) && start(left[n]) == start(left[0]) {
				n++
			}
			w := &wideAccess{cell: cell{start(left[0]), integerOfSize[width]}, parts: left[:n:n]}
			left = left[n:]
			if !w.covered() {
				rest = append(rest, w.parts...)
				continue
			}
			slices.SortFunc(w.parts, func(a, b *ir.Value) int { return slices.Index(r.members, a) - slices.Index(r.members, b) })
			v.adopt(w)
			v.needs[base] = max(v.needs[base], width)
			v.usedDisjoint = v.usedDisjoint || r.disjointFrom > 0 && slices.Index(r.members, w.parts[n-1]) >= r.disjointFrom
		}
		left = rest
	}
}

// covered reports whether the parts are narrower than w, and touch each of its bytes.
func (w *wideAccess) covered() bool {
	touched := 0
	for _, part := range w.parts {
		size, at := part.Mem.Size(), part.Aux-w.offset
		if size >= w.mem.Size() || at%size != 0 {
			return false
		}
		touched |= (1<<size - 1) << at
	}
	return touched == 1<<w.mem.Size()-1
}

func (v *vectorizer) adopt(w *wideAccess) {
	if v.wide == nil {
		v.wide = make(map[*ir.Value]*wideAccess)
	}
	for _, part := range w.parts {
		v.wide[part] = w
	}
}

func (v *vectorizer) rewrite(block *ir.Block) {
	values, b := block.Values, &ir.Builder{Func: v.f, Block: block}
	block.Values = make([]*ir.Value, 0, len(values))
	for _, access := range values {
		w := v.wide[access]
		b.At = access.At
		switch {
		case w == nil:
			block.Append(access)
		case access.Op == ir.Load:
			if w.loaded == nil {
				w.loaded = b.Emit(ir.Value{Op: ir.Load, Type: w.mem.Loaded(), Mem: w.mem, Aux: w.offset, Args: access.Args[:1]})
			}
			access.Become(b.Extract(w.loaded, access.Mem, access.Aux-w.offset))
		case access == w.parts[len(w.parts)-1]:
			whole := b.Const(w.mem.Loaded(), 0)
			for _, part := range w.parts {
				whole = b.Insert(whole, part.Args[1].Resolved(), part.Mem, part.Aux-w.offset)
			}
			b.Emit(ir.Value{Op: ir.Store, Mem: w.mem, Aux: w.offset, Args: []*ir.Value{access.Args[0], whole}})
		}
	}
}
