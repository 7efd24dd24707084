// Package model runs a kernel as ordinary Go, with a goroutine for each thread. It has the functions
// of package kernel that random kernels call, written from their documentation alone, so what it
// computes owes nothing to gust's compiler.
//
// One thread runs at a time, until it waits or is about to use an atomic operation.
package model

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
)

// Launch is the shape of a launch, whose grid is a row.
type Launch struct {
	Blocks int
	Block  [3]int
	Shared int // bytes of dynamic shared memory
}

// Outcome is what a launch did.
type Outcome struct {
	Out    []uint64
	Panics map[int]Panic // by the thread's number in the grid
	Text   string        // its lines are sorted
}

// Panic is how a thread stopped.
type Panic struct {
	Reason string
	Line   int
}

// Run runs a kernel, which writes that many words. It does so in two orders of the threads, and panics
// if their outcomes differ, or if the kernel breaks a rule of package kernel.
func Run(launch Launch, words int, kernel func(out []uint64)) Outcome {
	var outcomes [2]Outcome
	for seed := range outcomes {
		o := Outcome{Out: make([]uint64, words), Panics: map[int]Panic{}}
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		for _, index := range random.Perm(launch.Blocks) {
			b := &block{Launch: launch, index: index, outcome: &o, static: map[uintptr]any{}, dynamic: make([]uint64, launch.Shared/8+1)}
			b.run(random, func() { kernel(o.Out) })
		}
		o.Text = strings.Join(slices.Sorted(strings.Lines(o.Text)), "")
		outcomes[seed] = o
	}
	if !reflect.DeepEqual(outcomes[0], outcomes[1]) {
		panic("the outcome depends on the order of the threads")
	}
	return outcomes[0]
}

type block struct {
	Launch
	index   int
	outcome *Outcome
	static  map[uintptr]any // shared variables, by the call that gives them
	dynamic []uint64
}

// A meeting is a call that the threads of a warp, or of a block, make together.
type meeting struct {
	call    uintptr
	ofBlock bool
}

type thread struct {
	*block
	number int
	yield  func(struct{}) bool
	resume func() (struct{}, bool)
	ended  bool
	waits  meeting // or else it is zero
	brings any
	gets   []any // what each thread of the meeting has brought, or nil if it has ended
}

// current is the thread that runs.
var current *thread

func (b *block) run(random *rand.Rand, kernel func()) {
	threads := make([]*thread, b.Block[0]*b.Block[1]*b.Block[2])
	for i := range threads {
		t := &thread{block: b, number: i}
		t.resume, _ = iter.Pull(func(yield func(struct{}) bool) {
			defer t.end(b.index*len(threads) + i)
			t.yield = yield
			kernel()
		})
		threads[i] = t
	}
	for slices.ContainsFunc(threads, func(t *thread) bool { return !t.ended }) {
		moved := false
		for _, i := range random.Perm(len(threads)) {
			current = threads[i]
			if !current.ended && current.waits == (meeting{}) {
				current.resume()
				moved = true
			}
		}
		if !moved {
			panic("the threads wait at different calls")
		}
		release(threads, true)
		for warp := range slices.Chunk(threads, WarpSize) {
			release(warp, false)
		}
	}
}

// end notes the thread's panic, if it has one.
func (t *thread) end(global int) {
	t.ended = true
	value := recover()
	if value == nil {
		return
	}
	var calls [16]uintptr
	frames := runtime.CallersFrames(calls[:runtime.Callers(2, calls[:])])
	frame, _ := frames.Next()
	for strings.HasPrefix(frame.Function, "runtime.") {
		frame, _ = frames.Next()
	}
	t.outcome.Panics[global] = Panic{fmt.Sprint(value), frame.Line}
}

// release lets a group go on, if all its threads have ended or are at one meeting of such a group.
func release(group []*thread, ofBlock bool) {
	live := slices.DeleteFunc(slices.Clone(group), func(t *thread) bool { return t.ended })
	for _, t := range live {
		if t.waits.call == 0 || t.waits != (meeting{live[0].waits.call, ofBlock}) {
			return
		}
	}
	brought := make([]any, len(group))
	for _, t := range live {
		brought[t.number-group[0].number] = t.brings
	}
	for _, t := range live {
		t.waits, t.gets = meeting{}, brought
	}
}

// caller returns the kernel's call of the function of this package that is running.
func caller() uintptr {
	var calls [8]uintptr
	for _, call := range calls[:runtime.Callers(2, calls[:])] {
		if !strings.Contains(runtime.FuncForPC(call-1).Name(), "/model.") {
			return call
		}
	}
	panic("no kernel is running")
}

// meet waits for the thread's warp or block, and returns the v of each of its threads.
func meet(ofBlock bool, v any) []any {
	t := current
	t.waits, t.brings = meeting{caller(), ofBlock}, v
	t.yield(struct{}{})
	return t.gets
}
