//go:build linux

package main

import (
	"fmt"
	"time"
)

// A task tells a peer what a row does. native/rig.c uses the same names.
//
//	name            size                  detail
//	graph, replay   kernels
//	pool            how many sizes
//	upload          bytes
//	download        bytes
//	pipeline        bytes of a tile       nanoseconds of its kernel
//	gemm            the matrices' side    1 if the batch is awaited
//	job             bytes                 bytes of a row
type task struct {
	name         string
	size, detail int
}

// A row is one operation, done by C, by gust and by each peer that can.
type row struct {
	name    string
	task    task // none, if it is not for peers
	c, gust func(n int)
	n       int // operations in a batch
	rounds  int // 101, unless set
	// A long operation is not repeated to warm up, and has few rounds.
	long bool
	// These come before and after each batch, untimed. Either may be nil.
	arm, settle func()
	// If there is data, take returns its digest, which must be want, and wipes it.
	take func() uint64
	want uint64
}

// A pair has the nanoseconds for one operation, of a contender and of C in its process.
type pair struct {
	c, own sample
	failed bool
}

func (s pair) ratios() sample { return s.own.with(s.c, ratio) }
func (s pair) speeds() sample { return s.c.with(s.own, ratio) }

// A result has a pair for gust, and then one for each peer.
type result struct {
	name        string
	pairs       []pair
	allocations float64
}

// A turn warms a process up, and then times a batch of C and one of the contender.
type turn struct {
	n, warm  int
	ownFirst bool
	switched bool // another process, or none, had the last turn
}

// A peer sits out rounds evenly, so as to spend about peerBudget on a row. It still
// gets fewestRounds, or fewestOfLong in a long row.
const (
	peerBudget                 = 300 * time.Millisecond
	fewestRounds, fewestOfLong = 11, 5
)

// measure goes through the rounds, in which the processes take turns.
func (r *row) measure(wake func(), peers []*peer) result {
	rounds, fewest, warm := 101, fewestRounds, max(1, r.n/4)
	if r.long {
		rounds, fewest, warm = 9, fewestOfLong, 0
	}
	if r.rounds != 0 {
		rounds = r.rounds
	}
	r.verify()

	pairs := make([]pair, 1+len(peers))
	turns := make([]func(turn) (c, own float64, err error), len(pairs))
	turns[0] = func(t turn) (c, own float64, _ error) {
		c, own = r.turn(t, wake)
		return c, own, nil
	}
	fail := func(i int, err error) {
		report(peers[i-1].title+": "+r.name, err)
		pairs[i], turns[i] = pair{failed: true}, nil
	}
	for i, p := range peers {
		if able, err := p.prepare(r); err != nil {
			fail(i+1, err)
		} else if able {
			turns[i+1] = p.turn
		}
	}

	spent, last := make([]time.Duration, len(pairs)), -1
	for round := range rounds {
		for place := range pairs {
			i := (round + place) % len(pairs)
			had := len(pairs[i].c)
			hasEnough := had*rounds >= fewest*(round+1)
			overBudget := spent[i] > peerBudget*time.Duration(round)/time.Duration(rounds)
			if turns[i] == nil || i > 0 && hasEnough && overBudget {
				continue
			}
			start := time.Now()
			c, own, err := turns[i](turn{r.n, warm, had%2 == 1, i != last})
			spent[i] += time.Since(start)
			last = i
			if err != nil {
				fail(i, err)
				continue
			}
			pairs[i].c = append(pairs[i].c, c/float64(r.n))
			pairs[i].own = append(pairs[i].own, own/float64(r.n))
		}
	}

	res := result{name: r.name, pairs: pairs}
	r.batch(func(n int) { res.allocations = allocations(n, r.gust) }, r.n)
	return res
}

func (r *row) verify() {
	if r.take == nil {
		return
	}
	r.take()
	r.batch(r.c, 1)
	c := r.take()
	r.batch(r.gust, 1)
	check(r.agree(c, r.take()))
}

func (r *row) agree(c, own uint64) error {
	if c != r.want || own != r.want {
		return fmt.Errorf("the result's digest is %#x, and C's is %#x; both should be %#x", own, c, r.want)
	}
	return nil
}

// turn takes gust's turn. The peers' programs take theirs in the same way.
func (r *row) turn(t turn, wake func()) (c, own float64) {
	both := func(n int) {
		if t.ownFirst {
			own, c = r.batch(r.gust, n), r.batch(r.c, n)
		} else {
			c, own = r.batch(r.c, n), r.batch(r.gust, n)
		}
	}
	if t.switched && wake != nil {
		wake()
	}
	if t.switched && t.warm > 0 {
		both(t.warm)
	}
	both(t.n)
	return c, own
}

// batch returns the nanoseconds that n operations take.
func (r *row) batch(run func(n int), n int) float64 {
	if r.arm != nil {
		r.arm()
	}
	if r.settle != nil {
		defer r.settle()
	}
	start := time.Now()
	run(n)
	return float64(time.Since(start))
}
