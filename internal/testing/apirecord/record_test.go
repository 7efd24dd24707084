package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// toy is a module of two files, with a line of dashes between the public and the internal one.
const toy = `package toy

import (
	"time"

	"example.com/toy/internal/inner"
)

const Limit = 4

var Default Options

type Fault = inner.Fault
type Memory = inner.Span
type Queue inner.Queue
type Number interface{ ~int | float32 }
type Sink interface{ Put(b []byte) }

type Options struct {
	Wait time.Duration
}

type Buffer[E any] struct{ inner.View[E] }

func (b *Buffer[E]) Read(to []E) (n int, err error) { return 0, nil }

func Sum[N Number](first N, rest ...N) *inner.Fault { return nil }
func Secret() inner.Secret                          { return inner.Secret{} }
---
package inner

type Fault struct{ Line int }

func (*Fault) Error() string { return "" }

type Queue struct{ work []int }

func (*Queue) Hidden() {}

type Secret struct{ Next *Secret }
type Span interface{ region() }
type View[T any] struct{ Size int }

func (View[T]) region()  {}
func (View[T]) Len() int { return 0 }
`

// recordOf returns the record of toy after pairs of replacements.
func recordOf(t *testing.T, released string, replacements ...string) string {
	t.Helper()
	if _, err := exec.LookPath("go"); err != nil {
		t.Skipf("needs the go command: %v", err)
	}
	source := toy
	for i := 0; i < len(replacements); i += 2 {
		if !strings.Contains(source, replacements[i]) {
			t.Fatalf("the module has no %q", replacements[i])
		}
		source = strings.ReplaceAll(source, replacements[i], replacements[i+1])
	}
	public, internal, _ := strings.Cut(source, "---\n")
	folder := t.TempDir()
	for name, text := range map[string]string{
		"go.mod":     "module example.com/toy\n\ngo 1.26\n",
		"toy.go":     public,
		"cmd/cmd.go": "package main\n\nfunc Command() {}\nfunc main() {}\n",
		"internal/" + strings.Fields(internal)[1] + "/file.go": internal,
	} {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	text, err := record(folder, released)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

const toyRecord = `example.com/toy package toy
toy.Buffer implements toy.Memory
toy.Buffer is comparable
toy.Buffer type[T1 any] struct
toy.Buffer.Len method() int
toy.Buffer.Read pointer method([]T1) (int, error)
toy.Buffer.Size promoted field int
toy.Default var toy.Options
toy.Fault is comparable
toy.Fault type struct
toy.Fault.Error pointer method() string
toy.Fault.Line field int
toy.Limit const untyped int = 4
toy.Memory type interface
toy.Number allows float32 | ~int
toy.Number type interface
toy.Options is comparable
toy.Options type struct
toy.Options.Wait field time.Duration
toy.Queue type struct
toy.Secret func() unexported struct{Next field *unexported; is comparable}
toy.Sink needs only the methods {Put}
toy.Sink type interface
toy.Sink.Put method([]uint8)
toy.Sum func[T1 toy.Number](T1, ...T1) *toy.Fault
`

func TestRecord(t *testing.T) {
	if diff := cmp.Diff(toyRecord, recordOf(t, "")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestWhatUsersCannotSeeChangesNoLine(t *testing.T) {
	got := recordOf(t, toyRecord,
		"type Queue inner.Queue", "type Queue struct{ f func() }",
		"inner", "core", "Span", "Range", "region", "area", "View", "Window", "first N", "n N", "[E", "[Elem", "[]E", "[]Elem", "byte", "uint8")
	if diff := cmp.Diff(toyRecord, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAdditionsPass(t *testing.T) {
	got := recordOf(t, toyRecord,
		"const Limit", "type Accident = Fault\nfunc (Options) Check() {}\nconst Limit",
		"Line int", "Line, Column int",
		"interface{ region() }", "interface{ region(); Len() int }")
	if err := check(toyRecord, got, ""); err != nil {
		t.Error(err)
	}
	if want := "toy.Accident is the same type as toy.Fault\n"; !strings.Contains(got, want) {
		t.Errorf("the record lacks %q:\n%s", want, got)
	}
}

func changelog(change string) string {
	return releaseHeading + "\n\n" + breaksHeading + "\n\n| change | upgrade |\n|---|---|\n| " + change + " | Adapt. |\n"
}

func TestBreaksPassOnlyIfNamed(t *testing.T) {
	for _, c := range []struct{ why, name, from, to string }{
		{"a constant's value", "toy.Limit", "Limit = 4", "Limit = 5"},
		{"a field behind an alias", "toy.Fault.Line", "Line int", "Line int32"},
		{"a method goes", "toy.Buffer.Len", "Len()", "size()"},
		{"a parameter", "toy.Buffer.Read", "to []E", "to []E, at int"},
		{"no longer comparable", "toy.Options", "Wait time.Duration", "Wait time.Duration; _ [0]func()"},
		{"no longer in a literal", "toy.Options.Wait", "type Options struct {", "type Options struct{ base }\ntype base struct {"},
		{"an open interface grows", "toy.Sink", "Put(b []byte)", "Put(b []byte); Flush()"},
		{"an open interface is sealed", "toy.Sink", "Put(b []byte)", "Put(b []byte); seal()"},
		{"a sealed interface loses a type", "toy.Buffer", "interface{ region() }", "interface{ region(); more() }"},
		{"a constraint narrows", "toy.Number", "~int", "int"},
		{"a type goes with its members", "toy.Sink", "type Sink", "type sink"},
	} {
		t.Run(c.why, func(t *testing.T) {
			got := recordOf(t, toyRecord, c.from, c.to)
			if err := check(toyRecord, got, changelog("`toy.Default` changes.")); err == nil || !strings.Contains(err.Error(), "\n- "+c.name+" ") {
				t.Errorf("unnamed: got %v, want a break of %s", err, c.name)
			}
			if err := check(toyRecord, got, changelog("`"+c.name+"` changes.")); err != nil {
				t.Errorf("named: %v", err)
			}
		})
	}
}

func TestOnlyTheTableOfBreaksCounts(t *testing.T) {
	current := strings.Replace(toyRecord, "toy.Fault.Line field int\n", "", 1)
	named := changelog("`toy.Fault.Line` has gone.")
	for why, text := range map[string]string{
		"an earlier release": releaseHeading + "\n" + strings.Replace(named, releaseHeading, "## 0.1", 1),
		"another section":    strings.Replace(named, breaksHeading, "### Fixes", 1),
		"the remedy":         changelog("Other. | Use `toy.Fault.Line`."),
		"only the type":      changelog("`toy.Fault` is larger."),
		"only the package":   changelog("`toy` is better."),
		"a longer name":      changelog("`toy.Fault.Lines` has gone."),
	} {
		if check(toyRecord, current, text) == nil {
			t.Errorf("naming the break in %s passed", why)
		}
	}
}
