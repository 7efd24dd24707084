package opt

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/core/program"
)

var update = flag.Bool("update", false, "write what the passes give into testdata")

func init() { Verifying = true }

// decode reads the code of a kernel that takes (x, y []int32, n int), and has one site.
func decode(t *testing.T, code string) *ir.Func {
	t.Helper()
	slice := program.Param{Kind: program.Slice, Type: "int32", Size: 4, Align: 4}
	f, err := ir.Decode(&program.Kernel{
		Params: []program.Param{slice, slice, {Kind: program.Value, Type: "int", Size: 8, Align: 8}},
		Sites:  []*program.Site{{Kind: program.Stops}}, Code: code,
	})
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// describe returns the code of f, and what the text of the IR leaves out.
func describe(f *ir.Func) string {
	text := f.String()
	for v := range f.All {
		if v.Writes() && v.Args[0].Space != 0 {
			text += fmt.Sprintf("(a store to the spaces %05b)\n", v.Args[0].Space)
		}
	}
	if f.Assumed.Zeros != nil {
		text += fmt.Sprintf("(assuming the zeros %x, and disjoint buffers: %v)\n", f.Assumed.Zeros, f.Assumed.Disjoint)
	}
	return text
}

// Each pass has a file of cases: a comment, some code, an arrow, and what the pass makes of the
// code. If the comment starts with "Assuming", the code is special.
func TestPasses(t *testing.T) {
	for name, pass := range passes {
		t.Run(name, func(t *testing.T) {
			path := "testdata/" + name + ".txt"
			file, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			var updated []string
			for c := range strings.SplitSeq(strings.ReplaceAll(string(file), "\r", ""), "\n\n") {
				comment, rest, _ := strings.Cut(c, "\n")
				before, want, _ := strings.Cut(strings.TrimSpace(rest)+"\n", "=>\n")
				f := decode(t, before)
				if strings.HasPrefix(comment, "# Assuming") {
					Assume(f)
				}
				Run(f, pass)
				got := describe(f)
				if got != want && !*update {
					t.Errorf("%s\ngot\n%swant\n%s", comment, got, want)
				}
				updated = append(updated, comment+"\n"+before+"=>\n"+got)
			}
			if *update {
				if err := os.WriteFile(path, []byte(strings.Join(updated, "\n")), 0o666); err != nil {
					t.Error(err)
				}
			}
		})
	}
}

func TestAPassThatBreaksTheCodeIsNamed(t *testing.T) {
	defer func() {
		if message := fmt.Sprint(recover()); !strings.Contains(message, "after the pass careless") {
			t.Errorf("got %s", message)
		}
	}()
	f := decode(t, "b0\n\tv0 i64 = arg i64 +40\n\tv1 bool = lts v0 1:i64\n\tcheck !0 v1\n\tend\n")
	Run(f, Pass{"careless", func(f *ir.Func) { f.Blocks[0].Values = f.Blocks[0].Values[1:] }})
}
