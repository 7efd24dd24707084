package shadow_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gustgpu/gust/internal/softgpu/shadow"
)

type use struct {
	op         *shadow.Operation
	follows    map[*shadow.Operation]bool
	kind       shadow.Kind
	start, end uint64
}

// TestAgainstAllPairs runs random programs of streams and events, and compares
// with a model that remembers every access.
func TestAgainstAllPairs(t *testing.T) {
	const size = 2*shadow.PageSize + 37
	var longest, conflicts int
	for seed := range uint64(300) {
		random, m := rand.New(rand.NewPCG(seed, 0)), shadow.New(size, false)
		var chains shadow.Chains
		var tails [4]use
		var uses []use
		for len(uses) < 150 {
			stream, after := random.IntN(len(tails)), new(shadow.History)
			u := use{follows: map[*shadow.Operation]bool{}, kind: []shadow.Kind{shadow.Read, shadow.Read, shadow.Write}[random.IntN(3)]}
			for i, tail := range tails {
				if tail.op != nil && (i == stream || random.Uint64N(300) < seed) {
					after.Learn(&tail.op.History)
					for op := range tail.follows {
						u.follows[op] = true
					}
				}
			}
			u.op, u.start = chains.Begin(after), random.Uint64N(size)&^[]uint64{0, 3, shadow.PageSize - 1}[random.IntN(3)]
			u.follows[u.op], u.end = true, min(u.start+[]uint64{1, 6, 400, shadow.PageSize}[random.IntN(4)], size)
			clashes := func(old use) bool {
				return !u.follows[old.op] && (old.kind|u.kind)&shadow.Write != 0 && old.start < u.end && u.start < old.end
			}
			c := m.Use(u.op, u.kind, u.start, u.end-u.start)
			if (c != nil) != slices.ContainsFunc(uses, clashes) {
				t.Fatalf("seed %d, access %d: got conflict %v", seed, len(uses), c)
			}
			if c != nil {
				if old := uses[slices.IndexFunc(uses, func(old use) bool { return old.op == c.Operation })]; !clashes(old) || c.Offset < old.start || c.Offset >= old.end {
					t.Fatalf("seed %d: %+v is no conflict", seed, c)
				}
				conflicts++
				break
			}
			tails[stream], uses = u, append(uses, u)
		}
		longest = max(longest, len(uses))
	}
	if longest < 150 || conflicts < 100 {
		t.Errorf("the programs reached %d accesses and %d conflicts, which tests little", longest, conflicts)
	}
}

func TestWritten(t *testing.T) {
	const size = 3*shadow.PageSize - 5
	random, m, want := rand.New(rand.NewPCG(1, 0)), shadow.New(size, false), make([]bool, size)
	for range 40 {
		start := random.Uint64N(size)
		end := min(start+1+random.Uint64N(300), size)
		m.SetWritten(start, end-start)
		got := make([]bool, size)
		for i := start; i < end; i++ {
			want[i] = true
		}
		for _, run := range m.Written(0, size) {
			offset, n := run.Offset, run.Size
			for i := range n {
				got[offset+i] = true
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("wrong after writing from %d to %d", start, end)
		}
	}
}
