package main

import (
	"iter"
	"slices"
)

// subsets appends on the way down, so that the calls share one array.
func subsets(chosen, rest []int, visit func([]int)) {
	if len(rest) == 0 {
		visit(chosen)
		return
	}
	defer func() { rest[0]++ }()
	subsets(chosen, rest[1:], visit)
	subsets(append(chosen, rest[0]), rest[1:], visit)
}

func backtracking(t int, in, out []uint64) {
	for round := range 2 {
		items := []int{t, round, 5, 9}
		subsets(make([]int, 0, 4), items[:t%5], func(chosen []int) {
			sorted := [4]int{}
			slices.Sort(sorted[:copy(sorted[:], chosen)])
			out[round] = out[round]*7 + checksum(sorted[:])
		})
	}
}

type branch struct {
	left, right *branch
	key         int
}

func (b *branch) insert(leaf *branch) *branch {
	switch {
	case b == nil:
		return leaf
	case leaf.key < b.key:
		b.left = b.left.insert(leaf)
	default:
		b.right = b.right.insert(leaf)
	}
	return b
}

func (b *branch) walk(yield func(int) bool) bool {
	return b == nil || b.left.walk(yield) && yield(b.key) && b.right.walk(yield)
}

func (b *branch) keys() iter.Seq[int] { return func(yield func(int) bool) { b.walk(yield) } }

func recursiveIterator(t int, in, out []uint64) {
	var pool [9]branch
	var tree *branch
	for i := range pool {
		pool[i].key = int(in[(t+i*i)%41] % 100)
		tree = tree.insert(&pool[i])
	}
	for a := range tree.keys() {
		for b := range tree.keys() {
			if b > a+t {
				break
			}
			out[0] = out[0]*3 + uint64(a^b)
		}
	}
}

type parser struct {
	text  string
	rules [2]func(*parser) int
}

func (p *parser) sum() (n int) {
	for n = p.rules[1](p); len(p.text) > 0 && p.text[0] == '+'; {
		p.text = p.text[1:]
		n = 2*n + p.rules[1](p)
	}
	return n
}

func (p *parser) operand() int {
	for i, c := range p.text {
		p.text = p.text[i+1:]
		if c != '(' {
			return int(c)
		}
		n := p.rules[0](p)
		p.text = p.text[min(1, len(p.text)):]
		return -n
	}
	return 0
}

func recursionThroughValues(t int, in, out []uint64) {
	p := parser{"((1+(2+3))+4)+(((5)+6)+7)"[t%25:], [2]func(*parser) int{(*parser).sum, (*parser).operand}}
	out[0] = uint64(p.sum())
}
