// Package interval maps disjoint ranges of addresses to values.
package interval

import (
	"iter"
	"math/rand/v2"
)

// Span is the addresses from Start to End-1, and their value.
type Span[V any] struct {
	Start, End uint64
	Value      V

	left, right *Span[V]
	priority    uint32
}

// Map holds spans that do not overlap. It is a treap, so that finding, adding or removing
// a span takes logarithmic time in whatever order they come. The zero value is empty.
type Map[V any] struct {
	root *Span[V]
	n    int
}

// Len returns the number of spans.
func (m *Map[V]) Len() int { return m.n }

// First returns the first span that ends after an address, or nil.
func (m *Map[V]) First(address uint64) (found *Span[V]) {
	for s := m.root; s != nil; {
		if s.End > address {
			found, s = s, s.left
		} else {
			s = s.right
		}
	}
	return found
}

// Overlapping yields, in order, the spans that have an address from start to end-1. The
// loop may delete the span that it is at.
func (m *Map[V]) Overlapping(start, end uint64) iter.Seq[*Span[V]] {
	return func(yield func(*Span[V]) bool) {
		for start < end {
			s := m.First(start)
			if s == nil || s.Start >= end || !yield(s) {
				return
			}
			start = s.End
		}
	}
}

// Cut makes whole spans cover exactly the addresses from start to end-1. A span that it
// splits gives a clone of its value to its second part, and a gap gets the zero value.
func (m *Map[V]) Cut(start, end uint64, clone func(V) V) {
	for start < end {
		s := m.First(start)
		switch {
		case s == nil || s.Start >= end:
			s = m.insert(start, end)
		case s.Start > start:
			s = m.insert(start, s.Start)
		case s.Start < start:
			m.split(s, start, clone)
		case s.End > end:
			m.split(s, end, clone)
		}
		start = s.End
	}
}

func (m *Map[V]) split(s *Span[V], at uint64, clone func(V) V) {
	end := s.End
	s.End = at
	m.insert(at, end).Value = clone(s.Value)
}

// Join replaces the spans that [Map.Cut] made for a range with the first of them.
func (m *Map[V]) Join(start, end uint64) *Span[V] {
	first := m.First(start)
	for s := range m.Overlapping(first.End, end) {
		m.Delete(s)
	}
	first.End = end
	return first
}

func (m *Map[V]) insert(start, end uint64) *Span[V] {
	s := &Span[V]{Start: start, End: end, priority: rand.Uint32()}
	below, above := divide(m.root, start)
	m.root = merge(merge(below, s), above)
	m.n++
	return s
}

// Delete removes a span of m.
func (m *Map[V]) Delete(s *Span[V]) {
	link := &m.root
	for *link != s {
		if s.Start < (*link).Start {
			link = &(*link).left
		} else {
			link = &(*link).right
		}
	}
	*link = merge(s.left, s.right)
	s.left, s.right = nil, nil
	m.n--
}

// DeleteFunc removes the spans for which unwanted reports true.
func (m *Map[V]) DeleteFunc(unwanted func(*Span[V]) bool) {
	for s := range m.Overlapping(0, ^uint64(0)) {
		if unwanted(s) {
			m.Delete(s)
		}
	}
}

// divide splits a tree into the spans that start before an address, and the others.
func divide[V any](tree *Span[V], at uint64) (below, above *Span[V]) {
	if tree == nil {
		return nil, nil
	}
	if tree.Start < at {
		tree.right, above = divide(tree.right, at)
		return tree, above
	}
	below, tree.left = divide(tree.left, at)
	return below, tree
}

func merge[V any](below, above *Span[V]) *Span[V] {
	switch {
	case below == nil:
		return above
	case above == nil:
		return below
	case below.priority > above.priority:
		below.right = merge(below.right, above)
		return below
	}
	above.left = merge(below, above.left)
	return above
}
