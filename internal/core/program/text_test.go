package program

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/source"
)

// sample has every kind of line.
func sample() *Program {
	outer := &Place{File: "k.go", Line: 3, Func: "K"}
	inner := &Place{File: "example.com/lib/`odd`.go", Line: 9, Func: "f", Caller: outer}
	return &Program{Version: Version, Package: "example.com/k", Kernels: []*Kernel{{
		Name: "K[int]", Symbol: Symbol("K[int]"), Instance: "example.com/k.K[int] int", Block: [3]int{8, 4, 1},
		Reaches: []*source.Declaration{{Package: "example.com/k", File: "k.go", Name: "K", Digest: 1<<64 - 1, Constraint: "!fast"}},
		Params: []Param{
			{Name: "m.Data", Kind: Slice, Type: "float32", Size: 4, Align: 4, Written: true, Out: true},
			{Name: "p", Kind: Pointer, Type: Composite, Size: 24, Align: 8},
			{Name: "f", Kind: Value, Type: Composite, Align: 1},
		},
		Variables: []Variable{{Name: "table"}},
		Places:    []*Place{outer, inner},
		Sites: []*Site{
			{Kind: Stops, Place: inner, Text: "index %d of %d", Types: "ii"},
			{Kind: Prints, Place: outer, Text: "%*d %+v %x %s", Operands: []Operand{
				{Kind: Int, Type: "int"}, {Kind: Uint, Type: "uint"}, {Kind: Struct, Type: "k.s", Parts: 1},
				{Kind: Float32, Type: "kernel.Half", Field: "h", Methods: HasFloatString}, {Kind: Bytes, Type: "[1]uint8", Parts: 1},
				{Kind: Uint, Type: "uint8"}, {Kind: String, Type: "string", Text: "text"},
			}},
		},
		Code: "b0\n\tend\n",
	}}}
}

func TestTheTextIsReadBack(t *testing.T) {
	want := sample()
	got, err := Parse(want.String())
	if err != nil {
		t.Fatal(err)
	}
	got.Kernels[0].Program = nil
	if got.Package != want.Package || !reflect.DeepEqual(got.Kernels, want.Kernels) || !strings.Contains(want.String(), got.IDLine()) {
		t.Errorf("got %s", got)
	}
}

func TestDamagedTextIsRefused(t *testing.T) {
	text := sample().String()
	for i := range len(text) {
		for _, damaged := range []string{text[:i], text[:i] + text[i+1:], text[:i] + "7" + text[i:]} {
			if _, err := Parse(damaged); !errors.Is(err, failure.ErrInvalid) && !errors.Is(err, errors.ErrUnsupported) {
				t.Fatalf("got %v for:\n%s", err, damaged)
			}
		}
	}
}

// FuzzParse gives each text the right ID, since the parser would otherwise refuse nearly all.
// A package that ships many instances of a generic kernel has such a text, which its first call reads.
func BenchmarkParse(b *testing.B) {
	p := new(Program)
	for i := range 400 {
		k := &Kernel{Name: fmt.Sprint("K", i), Instance: fmt.Sprint("p.K[", i, "]"), Code: strings.Repeat("\tv10 i64 = add v8 v9 @12\n", 250)}
		for line := range 20 {
			k.Places = append(k.Places, &Place{File: "sort.go", Line: line, Func: "K[float32]"})
			k.Sites = append(k.Sites, &Site{Kind: Stops, Place: k.Places[line], Text: "index out of range [%d] with length %d", Types: "ii"})
		}
		p.Kernels = append(p.Kernels, k)
	}
	text := p.String()
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if _, err := Parse(text); err != nil {
			b.Fatal(err)
		}
	}
}

func FuzzParse(f *testing.F) {
	version1, err := os.ReadFile("../../../launch/testdata/version1/kernels_gust.go")
	if err != nil {
		f.Fatal(err)
	}
	description, _ := splitVersion1(strings.Split(strings.ReplaceAll(string(version1), "\r", ""), "`")[1])
	f.Add(true, strings.SplitN(description, "\n", 3)[2], uint64(0))
	f.Add(false, strings.SplitN(sample().String(), "\n", 3)[2], uint64(1<<63))
	f.Fuzz(func(t *testing.T, isVersion1 bool, body string, word uint64) {
		first := "gust kernels 2\n"
		if isVersion1 {
			first = "gust kernels 1\n"
			body = strings.TrimSuffix(body, "\n") + "\n"
		}
		text := first + idLine(identify(body)) + "\n" + body
		if isVersion1 {
			text += "code ptx\n"
		}
		p, err := Parse(text)
		if err != nil {
			return
		}
		for _, k := range p.Kernels {
			use(t, k, word)
		}
	})
}

// use does with a kernel what the runtime does, given the words that a device reports.
func use(t *testing.T, k *Kernel, word uint64) {
	if Words(k.Params) > MaxWords {
		t.Errorf("the parameters take %d words", Words(k.Params))
	}
	_, _ = k.Snapshot() // it fails if the kernel has variables
	for _, s := range k.Sites {
		for p := s.Place; p.Caller != nil; p = p.Caller {
			_ = p.Caller.String()
		}
		s.format(slices.Repeat([]uint64{word}, s.Words()))
		s.format([]uint64{word, word})
	}
}
