package front

import (
	"go/types"

	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// maxEntries is how often a function is inlined into itself before that counts as recursion. An
// iterator appears once for each of the nested loops that range over it, and constants may end a
// recursion.
const maxEntries = 8

// recursionState is what a translator keeps for the recursive functions of its kernel.
type recursionState struct {
	entries     map[*ssa.Function]int // how many of its bodies are being translated
	recursive   map[*ssa.Function]bool
	found       *ssa.Function // whose outermost call is to be translated again, as a routine
	temporaries []birth
}

// birth is a thread's variable, and the block in which it starts to be used.
type birth struct {
	local *ir.Value
	block *ir.Block
}

// routine is inlined code that can be entered again from within itself. A recursive call jumps
// to its head with the number of a place to resume at, and its exit branches on that number.
type routine struct {
	outer *routine
	// The routine is the body of fn, or else a dispatch, which may be that of a call.
	fn       *ssa.Function
	dispatch *dispatch
	call     *ssa.CallCommon

	before, head, exit *ir.Block
	last, after        *ir.Block // the end of the branches that follow exit, and where it leads
	params, results    []*valuePhi
	args               []value   // the parameters, as the body sees them
	resumeAt           *ir.Value // a phi of head: 0, or 1 plus an index into calls
	calls              []*recursiveCall
}

// recursiveCall is a jump from the end of one block to the head of a routine, which comes back to
// the start of another.
type recursiveCall struct {
	callee       *routine
	from, resume *ir.Block
	args         []value
	results      []*valuePhi // of resume
	at           *ir.Origin
	linked       bool
}

// unlessRecursive translates a call of fn with expand. If fn turns out to be recursive, it leaves
// no code and returns false.
func (t *translator) unlessRecursive(fn *ssa.Function, expand func() []value) (results []value, ok bool) {
	s := &t.recursion
	if s.entries == nil {
		s.entries, s.recursive = make(map[*ssa.Function]int), make(map[*ssa.Function]bool)
	}
	if !s.recursive[fn] && t.depthIn(fn) >= maxEntries {
		s.recursive[fn] = true
		if s.entries[fn] > 0 {
			s.found = fn
			panic(fn)
		}
	}
	if s.recursive[fn] {
		return nil, false
	}
	start, steps := t.checkpoint(), t.steps
	s.entries[fn]++
	defer func() {
		s.entries[fn]--
		if s.found == fn && s.entries[fn] == 0 {
			_ = recover() // of the panic above
			s.found, t.steps = nil, steps
			t.rollBack(start)
		}
	}()
	return expand(), true
}

// depthIn returns how often fn is in the chain of calls.
func (t *translator) depthIn(fn *ssa.Function) (n int) {
	for f := t.frame; f != nil; f = f.caller {
		if f.fn == fn {
			n++
		}
	}
	return n
}

// callRecursive translates a call of a recursive function. The arguments are followed by its free
// variables.
func (t *translator) callRecursive(fn *ssa.Function, args []value, call *ir.Origin) []value {
	for r := t.routine; r != nil; r = r.outer {
		if r.fn == fn {
			return t.callAgain(r, args)
		}
	}
	var params []types.Type
	for _, param := range fn.Params {
		params = append(params, param.Type())
	}
	for _, free := range fn.FreeVars {
		params = append(params, free.Type())
	}
	r := t.startRoutine(tupleOf(params...), args, fn.Signature.Results())
	r.fn = fn
	t.leave(r, t.expand(fn, r.args, call))
	return t.endRoutine(r)
}

// startRoutine enters a new routine with some arguments.
func (t *translator) startRoutine(params *types.Tuple, args []value, results *types.Tuple) *routine {
	r := &routine{outer: t.routine, head: t.NewBlock(), exit: t.NewBlock(), after: t.NewBlock()}
	r.params, r.results = t.newValuePhis(r.head, params), t.newValuePhis(r.exit, results)
	r.resumeAt = t.NewPhi(r.head, ir.I32)
	r.resumeAt.Args = []*ir.Value{t.Const(ir.I32, 0)}
	t.goTo(r.head, r.params, args)
	r.before, r.last = t.Block, r.exit
	r.exit.Link(r.after)
	t.Block, t.routine = r.head, r
	r.args = t.phiResults(r.params)
	return r
}

// leave ends the current block with a return from r.
func (t *translator) leave(r *routine, results []value) { t.goTo(r.exit, r.results, results) }

// endRoutine goes on with the code after r, and returns its results.
func (t *translator) endRoutine(r *routine) []value {
	t.Block, t.routine = r.after, r.outer
	return t.phiResults(r.results)
}

// callAgain calls r from within itself, and returns the results. The edges come later, since the
// code around the call may yet be rolled back.
func (t *translator) callAgain(r *routine, args []value) (results []value) {
	c := &recursiveCall{callee: r, from: t.Block, resume: t.NewBlock(), args: args, at: t.At}
	t.later.calls = append(t.later.calls, c)
	t.Block = c.resume
	for _, m := range r.results {
		if m.incoming == nil { // a large result is still in the memory through which it left
			m = t.newValuePhis(c.resume, tupleOf(m.t))[0]
			c.results = append(c.results, m)
		}
		results = append(results, t.phiResult(m))
	}
	return results
}

// linkRecursiveCalls adds the edges of the calls that have none yet.
func (t *translator) linkRecursiveCalls() {
	for _, c := range t.later.calls {
		if c.linked {
			continue
		}
		r := c.callee
		r.calls, c.linked = append(r.calls, c), true
		number := t.Const(ir.I32, int64(len(r.calls)))
		t.Block, t.At = c.from, c.at
		t.goTo(r.head, r.params, c.args)
		c.from = t.Block
		r.resumeAt.Args = append(r.resumeAt.Args, number)

		t.Block = r.last
		t.Block.Unlink(0)
		t.Block, r.last = t.Branch(t.Test(ir.Eq, r.resumeAt, number))
		r.last.Link(r.after)
		var results []value
		for _, m := range r.results {
			if m.incoming == nil {
				results = append(results, m.value)
			}
		}
		t.goTo(c.resume, c.results, results)
	}
}
