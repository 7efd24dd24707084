package opt

import (
	"maps"
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// An array can live in registers only if each index into it is a constant. So the loops that
// index a small array are unrolled, however large their bodies are.
const (
	MaxRegisterElements = 256    // of such an array
	maxForArrays        = 12_000 // values that a nest of loops may grow to for its sake
	maxCountedTrips     = 1025
)

// counting finds the values that become constants, or constant addresses, once the loops whose
// iterations can be counted are unrolled.
type counting struct {
	of      *pointers
	loops   map[*ir.Block]*ir.Loop // by their heads
	exits   map[*ir.Block][]*ir.Block
	varying []bool // by ID; the other values become constants
}

func newCounting(f *ir.Func, loops []*ir.Loop) *counting {
	c := &counting{of: pointsTo(f), loops: map[*ir.Block]*ir.Loop{}, exits: map[*ir.Block][]*ir.Block{}, varying: make([]bool, f.NumValues())}
	for _, l := range loops {
		c.loops[l.Head], c.exits[l.Head] = l, sureExits(l)
	}
	for changed := true; changed; {
		changed = false
		for v := range f.All {
			if !c.varying[v.ID] && c.varies(v) {
				c.varying[v.ID], changed = true, true
			}
		}
	}
	return c
}

func (c *counting) varies(v *ir.Value) bool {
	if slices.ContainsFunc(v.Args, func(a *ir.Value) bool { return c.varying[a.ID] }) {
		return true
	}
	switch v.Op {
	case ir.Local, ir.Addr:
		return false
	case ir.Load:
		table := c.of.only(v.Args[0])
		return table == nil || table.Data == nil
	case ir.Phi:
		return c.deciding(v.Block) == nil
	}
	return !v.Op.Pure() || len(v.Args) == 0
}

// deciding returns the condition that chooses among the arguments of b's phis, if that becomes a
// constant. For a loop, it is one that ends the loop.
func (c *counting) deciding(b *ir.Block) *ir.Value {
	deciders := c.exits[b]
	if c.loops[b] == nil {
		deciders = []*ir.Block{b.Idom}
	}
	for _, d := range deciders {
		if d.Cond != nil && !c.varying[d.Cond.ID] && b.Unroll != 1 {
			return d.Cond
		}
	}
	return nil
}

// addLoops adds the heads of the loops that must be unrolled for v to become a constant.
func (c *counting) addLoops(v *ir.Value, heads map[*ir.Block]bool, seen map[*ir.Value]bool) {
	if v.IsConst() || seen[v] {
		return
	}
	seen[v] = true
	if v.Op == ir.Phi {
		c.addLoops(c.deciding(v.Block), heads, seen)
		if c.loops[v.Block] != nil {
			heads[v.Block] = true
		}
	}
	for _, arg := range v.Args {
		c.addLoops(arg, heads, seen)
	}
}

// loopsForArrays returns the heads of the loops whose unrolling lets some array live in registers.
func loopsForArrays(f *ir.Func, loops []*ir.Loop) map[*ir.Block]bool {
	if f.Bytes(ir.Private) == 0 {
		return nil
	}
	c := newCounting(f, loops)
	defer c.of.release()
	addresses, hopeless := make(map[*ir.Symbol][]*ir.Value), make(map[*ir.Symbol]bool)
	for v := range f.All {
		if !v.Reads() && !v.Writes() {
			continue
		}
		for s := range c.of.targets(v.Args[0]) {
			if s.Space == ir.Private {
				addresses[s] = append(addresses[s], v.Args[0])
				hopeless[s] = hopeless[s] || c.varying[v.Args[0].ID] || s.Size > MaxRegisterElements*8
			}
		}
	}
	wanted := make(map[*ir.Block]bool)
	for s, list := range addresses {
		if hopeless[s] {
			continue
		}
		heads, seen := make(map[*ir.Block]bool), make(map[*ir.Value]bool)
		for _, p := range list {
			c.addLoops(p, heads, seen)
		}
		if affordable(f, loops, heads) {
			maps.Copy(wanted, heads)
		}
	}
	return wanted
}

// affordable estimates whether the loops with those heads can all be unrolled.
func affordable(f *ir.Func, loops []*ir.Loop, heads map[*ir.Block]bool) bool {
	chosen := slices.DeleteFunc(slices.Clone(loops), func(l *ir.Loop) bool { return !heads[l.Head] })
	copies, total := make(map[*ir.Block]int), 0
	outerTrips := make(map[*ir.Block]int)
	for _, l := range slices.Backward(chosen) {
		trips := countTrips(l, maxCountedTrips)
		if trips == 0 { // it depends on a loop around it, as the rows of a triangle do
			trips = (outerTrips[l.Head] + 1) / 2
		}
		if trips == 0 || trips > MaxRegisterElements+1 {
			return false
		}
		for _, b := range l.Blocks {
			copies[b], outerTrips[b] = min(max(1, copies[b])*trips, maxForArrays), trips
		}
	}
	for b, n := range copies {
		total += n * (f.Size(b) - len(b.Phis))
	}
	return total <= maxForArrays
}
