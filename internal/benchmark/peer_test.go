//go:build linux

package main

import (
	"io"
	"log"
	"os"
	"strings"
	"testing"
)

// scripted is a peer that takes twice C's time, unless the shell's cases say otherwise.
func scripted(title, cases string) *peer {
	return &peer{title: title, command: []string{"sh", "-c", `while read request task rest; do case $request-$task in
		` + cases + `
		open-*) echo ok 1.0;;
		prepare-*) row=$task; echo ok true;;
		verify-) echo ok 7 7;;
		turn-*) echo ok 100 200;;
	esac >&3; done`}}
}

func TestAPeersFailureLosesOnlyItsCell(t *testing.T) {
	log.SetOutput(io.Discard)
	defer log.SetOutput(os.Stderr)
	peers := []*peer{
		scripted("sound", ""),
		scripted("unable", "prepare-first) echo ok false;;"),
		scripted("erring", "prepare-first) echo error no;;"),
		scripted("dying", "turn-*) [ $row = first ] && exit; echo ok 100 200;;"),
		scripted("wrong", "verify-) [ $row = first ] && echo ok 7 8 || echo ok 7 7;;"),
		{title: "absent", command: []string{"./nothing"}},
	}
	startAll(peers, t.TempDir())
	var out strings.Builder
	table := newTable(&out, peers...)
	defer table.close()
	const twice = "2.00 (2.00 to 2.00)"
	for _, c := range [][]string{
		{"first", twice, "–", "failed", "failed", "failed", "–"},
		{"second", twice, twice, twice, twice, twice, "–"},
	} {
		table.measure(row{task: task{name: c[0]}, n: 4, c: func(int) {}, gust: func(int) {}, take: func() uint64 { return 7 }, want: 7})
		if want := strings.Join(c[1:], " | ") + " |\n"; !strings.HasSuffix(out.String(), want) {
			t.Errorf("got\n%swant it to end with %s", &out, want)
		}
	}
}
