package portable

import (
	"testing"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/core/program"
)

// start defines a slice's address and length, the thread's number, a word that all threads load, and
// a condition of each spread.
const start = `$0 global "x" 0 4 param 0
b0
	v0 ptr = arg ptr +8 $0
	v1 i64 = length i64 +16
	v2 i32 = place thread.x
	v3 i32 = load i32 +0 v0
	v4 bool = lts v1 9:i64
	v5 bool = lts v3 9:i32
	v6 bool = lts v2 9:i32
`

func shaped(t *testing.T, code string) *ir.Func {
	t.Helper()
	f, err := ir.Decode(&program.Kernel{Params: []program.Param{{Kind: program.Slice, Type: "int32", Size: 4, Align: 4}}, Code: start + code})
	if err != nil {
		t.Fatal(err)
	}
	Shape(f)
	return f
}

// Both lowerings give the same results, so only this test notices if a kernel loses the faster one.
func TestWhichKernelsAreLoweredDirectly(t *testing.T) {
	barrierIf := func(cond string) string {
		return "if " + cond + " b1 b2\nb1 from b0\nbarrier\ngoto b2\nb2 from b0 b1\nbarrier\nend\n"
	}
	loop := func(body string) string {
		return "goto b1\nb1 from b0 b1\n" + body + "\nif v8 b1 b2\nb2 from b1\nbarrier\nend\n"
	}
	for name, c := range map[string]struct {
		code   string
		direct bool
	}{
		"a barrier that an argument decides": {barrierIf("v4"), true},
		"a barrier that memory decides":      {barrierIf("v5"), true},
		"a barrier for some threads":         {barrierIf("v6"), false},
		"an early return":                    {"if v6 b1 b2\nb1 from b0\nend\nb2 from b0\nbarrier\nend\n", true},
		"a branch before a barrier":          {"if v6 b1 b2\nb1 from b0\nstore i32 +0 v0 v2\ngoto b2\nb2 from b0 b1\nbarrier\nend\n", true},
		"a barrier that such a branch decides": {
			"if v6 b1 b2\nb1 from b0\ngoto b2\nb2 from b0 b1\nv7 bool = phi v4 v5\nif v7 b3 b4\nb3 from b2\nbarrier\ngoto b4\nb4 from b2 b3\nbarrier\nend\n", false,
		},
		"a loop of its own for each thread": {loop("v7 i32 = phi v2 v9\nv9 i32 = add v7 1:i32\nv8 bool = lts v9 v3"), true},
		"barriers in such a loop":           {loop("v7 i32 = phi v2 v9\nv9 i32 = add v7 1:i32\nbarrier\nv8 bool = lts v9 v3"), false},
		"barriers in a common loop":         {loop("v7 i32 = phi 0:i32 v9\nv9 i32 = add v7 1:i32\nbarrier\nv8 bool = lts v9 v3"), true},
		"a loop that counts atomically": {
			loop("v7 i32 = phi v2 v9\nv9 i32 = add v7 1:i32\nv10 i32 = atomic i32 add v0 v7\nv8 bool = lts v9 v3"), true,
		},
		"a spin-wait": {loop("v7 i32 = atomic i32 load v0\nv8 bool = eq v7 0:i32"), false},
		"a spin-wait through memory": {
			loop("v7 i32 = atomic i32 load v0\nstore i32 +4 v0 v7\nv9 i32 = load i32 +4 v0\nv8 bool = eq v9 0:i32"), false,
		},
		"a goto into a loop": {"if v4 b1 b2\nb1 from b0 b2\ngoto b2\nb2 from b0 b1\nif v5 b1 b3\nb3 from b2\nend\n", false},
	} {
		t.Run(name, func(t *testing.T) {
			if got := Analyze(shaped(t, c.code)).Direct; got != c.direct {
				t.Errorf("got %v", got)
			}
		})
	}
}

func TestAPauseKeepsOnlyWhatIsNeededAfterIt(t *testing.T) {
	pauses := Pauses(shaped(t, "store i32 +0 v0 v2\nbarrier\nstore i32 +4 v0 v3\nbarrier\nstore i32 +8 v0 v2\nend\n"))
	if len(pauses) != 2 || len(pauses[0].Live) != 1 || pauses[0].Live[0].Op != ir.Load || len(pauses[1].Live) != 0 {
		t.Errorf("got %+v", pauses)
	}
}
