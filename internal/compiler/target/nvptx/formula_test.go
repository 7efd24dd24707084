package nvptx

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/opt"
	"github.com/gustgpu/gust/internal/core/program"
)

// activations returns a kernel whose loop applies a long function to a float, which the IR of argument defines as v4.
func activations(iterations int, argument string) *program.Kernel {
	var steps strings.Builder
	for i := 7; i < 30; i++ {
		fmt.Fprintf(&steps, "v%d f32 = %s v%d v4\n", i, [...]string{"fmul", "fadd"}[i%2], i-1)
	}
	code := fmt.Sprintf(`$0 global "x" 0 4 param 0
		b0
			v0 ptr = arg ptr +8 $0
			goto b1
		b1 from b0 b1
			v1 i64 = phi 0:i64 v40
			v2 i64 = mul v1 4:i64
			v3 ptr = offset v0 v2
			v4 f32 = %s
			v5 f32 = nearexp2 v4
			v6 f32 = fadd v5 0x3f800000:f32
			%s
			store f32 v3 v29
			v40 i64 = add v1 1:i64
			v41 bool = lts v40 %d:i64
			if v41 b1 b2
		b2 from b1
			end`, argument, &steps, iterations)
	return &program.Kernel{Symbol: "k", Params: []program.Param{{Kind: program.Slice, Type: "float32", Size: 4, Align: 4}}, Code: code}
}

func TestFormulasLeaveTheCodeAsItIs(t *testing.T) {
	outlining, plain := For(9, 0), For(9, 0)
	plain.Early = slices.DeleteFunc(plain.Early, func(p opt.Pass) bool { return p.Name == opt.OutlineFormulas.Name })
	for _, c := range []struct {
		name     string
		kernel   *program.Kernel
		formulas int
	}{
		{"unrolled in full", activations(8, "load f32 v3"), 8},
		{"too long for that", activations(60, "load f32 v3"), 4 + 1},
		{"of constants", activations(8, "stof v1"), 0},
	} {
		got, err := outlining.Lower(c.kernel, nil)
		if err != nil {
			t.Fatal(err)
		}
		want, err := plain.Lower(c.kernel, nil)
		if err != nil {
			t.Fatal(err)
		}
		formulas := 0
		for v := range got.General.Func.All {
			if v.Op == ir.Formula {
				formulas++
			}
		}
		if formulas != c.formulas {
			t.Errorf("%s: the code has %d formulas, and should have %d", c.name, formulas, c.formulas)
		}
		if got.General.Code != want.General.Code || (got.Special == nil) != (want.Special == nil) {
			t.Errorf("%s: got\n%swant\n%s", c.name, got.General.Code, want.General.Code)
		}
	}
}
