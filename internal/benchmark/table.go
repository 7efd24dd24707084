//go:build linux

package main

import (
	"fmt"
	"io"
	"math"
	"strings"
)

// A table prints each row as soon as it is measured, so that a crash loses only the rest.
type table struct {
	out     io.Writer
	peers   []*peer
	wake    func() // takes the device back from a peer
	results []result
	notes   []string
}

// newTable prints the header. Without peers there is room for the columns that help in tuning.
func newTable(out io.Writer, peers ...*peer) *table {
	t := &table{out: out, peers: peers}
	header := []string{"", "C", "gust", "gust ÷ C"}
	if len(peers) == 0 {
		header = append(header, "gust − C", "allocations")
	}
	var versions []string
	for _, p := range peers {
		header = append(header, p.title+" ÷ C")
		versions = append(versions, p.title+": "+p.version)
	}
	t.print(header)
	fmt.Fprintln(out, strings.Repeat("|---", len(header))+"|")
	if len(peers) > 0 {
		t.note("Ratios are of times, taken round by round to C in the contender's own process: the median, and the quartiles in brackets. The column C is from gust's process. A dash is something that a peer cannot do, or that was not asked of it.")
		t.note("%s.", strings.Join(versions, "; "))
	}
	return t
}

// compare adds a row that is not for peers.
func (t *table) compare(name string, n int, settle func(), c, gust func(n int)) {
	t.measure(row{name: name, n: n, settle: settle, c: c, gust: gust})
}

// measure adds a row, and returns gust's times, which are not numbers if it failed.
func (t *table) measure(r row) pair {
	gust := pair{c: sample{math.NaN()}, own: sample{math.NaN()}}
	attempt(r.name, func() {
		res := r.measure(t.wake, t.peers)
		t.add(res)
		gust = res.pairs[0]
	})
	return gust
}

func (t *table) add(res result) {
	t.results = append(t.results, res)
	gust := res.pairs[0]
	cells := []string{res.name, duration(gust.c.median()), duration(gust.own.median())}
	for _, s := range res.pairs {
		switch {
		case s.failed:
			cells = append(cells, "failed")
		case len(s.c) == 0:
			cells = append(cells, "–")
		case s.ratios().median() >= 10:
			cells = append(cells, s.ratios().spread("%.0f"))
		default:
			cells = append(cells, s.ratios().spread("%.2f"))
		}
	}
	if len(t.peers) == 0 {
		cells = append(cells, duration(gust.own.with(gust.c, difference).median()), fmt.Sprintf("%.0f", res.allocations))
	}
	t.print(cells)
}

func (t *table) print(cells []string) { fmt.Fprintf(t.out, "| %s |\n", strings.Join(cells, " | ")) }

// note adds a line for below the table.
func (t *table) note(format string, args ...any) {
	t.notes = append(t.notes, fmt.Sprintf(format, args...))
}

// close prints the notes, and ends the peers.
func (t *table) close() {
	if len(t.notes) > 0 {
		fmt.Fprintf(t.out, "\n- %s\n", strings.Join(t.notes, "\n- "))
	}
	for _, p := range t.peers {
		p.stop()
	}
}

// duration prints nanoseconds with about three digits.
func duration(ns float64) string {
	units := []string{"ns", "µs", "ms", "s"}
	for max(ns, -ns) >= 999.5 && len(units) > 1 {
		ns, units = ns/1000, units[1:]
	}
	digits := 0
	size := max(ns, -ns)
	if units[0] != "ns" && size < 9.995 {
		digits = 2
	} else if units[0] != "ns" && size < 99.95 {
		digits = 1
	}
	return fmt.Sprintf("%.*f %s", digits, ns, units[0])
}
