package source

import (
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

const declarations = `package p

import ("math/rand"; m "math")

const (
	a = iota * 2
	b
	c, d = 7, 8
)

var (
	table, other = [2]int{1, 2}, 3
	alone = "x"
)

type (
	list[T any] struct{ items []T }
	number int
)

// A comment.
//
//gust:nobounds
func (l *list[T]) at(i int) T { return l.items[i] }

func (number) root() float64 { return m.Sqrt(rand.Float64()) }

func init() { table[0] = 1 }

func init() {
	for range 2 {
	}
}
`

func TestWhatChangesADigest(t *testing.T) {
	before := Digests([]byte(declarations))
	if got := strings.Join(slices.Sorted(maps.Keys(before)), " "); got != "&m &rand =table a alone b c d init list list.at number number.root other table" {
		t.Fatalf("the declarations are %s", got)
	}
	for _, c := range []struct{ old, new, changed string }{
		{"\n", "\r\n", ""},
		{"package", "\ufeffpackage", ""},
		{"A comment.", "Another\n// comment.", ""},
		{"{ return l.items[i] }", "{\n\treturn /* it */ l.items[i] // so\n}", ""},
		{"{1, 2}", "{\n1,\n2,\n}", ""},
		{"\tb\n", "\tb\n\tlater\n", ""},
		{"\tb\n", "\tearlier\n\tb\n", "b"},
		{"iota * 2", "iota * 3", "a b"},
		{"c, d", "d, c", "c d"},
		{"{1, 2}", "{1, 3}", "other table"},
		{`"x"`, `"x "`, "alone"},
		{"number int", "number int8", "number"},
		{"//gust:nobounds", "//", "list.at"},
		{"math/rand", "math/rand/v2", "number.root"},
		{`m "math"`, `m "other"`, "number.root"},
		{"\tfor range", "//gust:unroll\n\tfor range", "init"},
	} {
		after := Digests([]byte(strings.ReplaceAll(declarations, c.old, c.new)))
		changed := slices.DeleteFunc(slices.Sorted(maps.Keys(before)), func(name string) bool { return slices.Equal(before[name], after[name]) })
		if got := strings.Join(changed, " "); got != c.changed {
			t.Errorf("%q changes %q, want %q", c.new, got, c.changed)
		}
	}
}

func TestDigestsStayAsTheyWereStored(t *testing.T) {
	if got := Digests([]byte(declarations)); got["number.root"][0] != 0x6afdbe1c76356bba || got["b"][0] != 0x5aa889a95de16e8a {
		t.Errorf("got %#x and %#x", got["number.root"], got["b"])
	}
}

func FuzzDigests(f *testing.F) {
	for n := 0; n < len(declarations); n += 7 {
		f.Add([]byte(declarations[:n]))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		for name, digests := range Digests(text) {
			if len(digests) == 0 {
				t.Errorf("%q has no digest", name)
			}
		}
	})
}

func TestConstraints(t *testing.T) {
	b := &build{goVersion: "go1.26.3", tags: map[string]bool{"linux": true}}
	b.note(debug.BuildSetting{Key: "-tags", Value: "fast,wide"})
	b.note(debug.BuildSetting{Key: "GOAMD64", Value: "v2"})
	for text, want := range map[string]bool{
		"": true, "linux && wide": true, "!fast": false, "cgo || race": false, "go1.26 && !go1.27": true, "amd64.v2 && !amd64.v3": true, "(": false,
	} {
		if b.satisfies(text) != want {
			t.Errorf("%q is not %v", text, want)
		}
	}
}

func TestUsesThatMayChangeAVariable(t *testing.T) {
	for code, want := range map[string]string{
		"v = 1": Assigned, "v[i].x++": Assigned, "v[0], w[1] = 1, 2": Assigned, "*v <<= 1": Assigned,
		"f(&v[0])": Addressed, "f(v[1:])": Addressed, "v.set()": Addressed, "f(v)": Copied, "w := v": Copied,
		"f(v[0], len(v), 1&v[1], w.v)": "", "for range v {}": "", "v := 1; v++": "", "var w, v int; v = w": "", "v()": "",
	} {
		digests, got := Digests([]byte("package p\nfunc _() { "+code+"\n}")), ""
		for _, prefix := range []string{Assigned, Addressed, Copied} {
			got += strings.Repeat(prefix, len(digests[prefix+"v"]))
		}
		if got != want {
			t.Errorf("%s is %q, want %q", code, got, want)
		}
	}
}
