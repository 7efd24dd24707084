//go:build linux

package main

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"strings"
	"testing"
)

// around is a contender whose median is so many times C's, and whose quartiles are a tenth off.
func around(times float64) pair {
	var p pair
	for i, c := range []float64{4000, 5000, 4500, 4400, 4600} {
		p.c, p.own = append(p.c, c), append(p.own, c*times*(0.8+0.1*float64(i)))
	}
	return p
}

func TestTable(t *testing.T) {
	var out bytes.Buffer
	table := newTable(&out, &peer{title: "A", version: "1"}, &peer{title: "`B`", version: "absent"})
	table.add(result{name: "launch", pairs: []pair{around(1), around(40), {}}})
	table.add(result{name: "`<-Done()`", pairs: []pair{around(0.1), {failed: true}, {}}})
	table.close()
	want := "|  | C | gust | gust ÷ C | A ÷ C | `B` ÷ C |\n|---|---|---|---|---|---|\n" +
		"| launch | 4.50 µs | 4.50 µs | 1.00 (0.90 to 1.10) | 40 (36 to 44) | – |\n" +
		"| `<-Done()` | 4.50 µs | 450 ns | 0.10 (0.09 to 0.11) | failed | – |\n\n"
	if !strings.HasPrefix(out.String(), want) {
		t.Errorf("got\n%swant it to start with\n%s", &out, want)
	}

	chart := table.chart("a <GPU>")
	for d := xml.NewDecoder(bytes.NewReader(chart)); ; {
		if _, err := d.Token(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
	}
	for text, want := range map[string]int{"<title>gust: ": 2, "<title>A: 40.00": 1, "<title>B": 0, "NaN": 0, "Inf": 0, "%!": 0} {
		if got := strings.Count(string(chart), text); got != want {
			t.Errorf("the chart has %q %d times, want %d", text, got, want)
		}
	}
}

func TestDuration(t *testing.T) {
	for ns, want := range map[float64]string{31.6: "32 ns", 999.7: "1.00 µs", -1500: "-1.50 µs", 12_340: "12.3 µs", 257e6: "257 ms", 2e12: "2000 s"} {
		if got := duration(ns); got != want {
			t.Errorf("%v ns is %q, want %q", ns, got, want)
		}
	}
}
