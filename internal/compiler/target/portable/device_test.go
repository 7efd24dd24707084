package portable_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/target"
	"github.com/gustgpu/gust/internal/compiler/target/cfamily"
	"github.com/gustgpu/gust/internal/compiler/target/portable"
	"github.com/gustgpu/gust/internal/compiler/target/spirv"
	"github.com/gustgpu/gust/internal/core/program"
	"github.com/gustgpu/gust/internal/testing/standin"
	"github.com/gustgpu/gust/internal/testing/testenv"
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

func either(cond bool, yes, no float32) float32 {
	if cond {
		return yes
	}
	return no
}

// floatCase computes R from X, Y and Z, perhaps by way of T and U. P points to X and Y. Its lines of IR are between semicolons.
type floatCase struct {
	code string
	want func(x, y, z float32) float32
}

var floatCases = []floatCase{
	{"R f32 = fadd X Y", func(x, y, _ float32) float32 { return x + y }},
	{"R f32 = fsub X Y", func(x, y, _ float32) float32 { return x - y }},
	{"R f32 = fmul X Y", func(x, y, _ float32) float32 { return x * y }},
	{"R f32 = fdiv X Y", func(x, y, _ float32) float32 { return x / y }},
	{"R f32 = fma X Y Z", kernel.FMA},
	{"T f32 = fmul X Y; R f32 = fadd T Z", func(x, y, z float32) float32 { return float32(x*y) + z }},
	{"R f32 = fadd X 0x0:f32", func(x, _, _ float32) float32 { return x + 0 }},
	{"R f32 = fsub 0x0:f32 X", func(x, _, _ float32) float32 { return 0 - x }},
	{"R f32 = fmul X 0x0:f32", func(x, _, _ float32) float32 { return x * 0 }},
	{"R f32 = fma X 0x0:f32 Z", func(x, _, z float32) float32 { return kernel.FMA(x, 0, z) }},
	{"R f32 = fmin X Y", func(x, y, _ float32) float32 { return min(x, y) }},
	{"R f32 = fmax X Y", func(x, y, _ float32) float32 { return max(x, y) }},
	{"R f32 = fneg X", func(x, _, _ float32) float32 { return -x }},
	{"R f32 = fabs X", func(x, _, _ float32) float32 { return kernel.Abs(x) }},
	{"R f32 = sqrt X", func(x, _, _ float32) float32 { return kernel.Sqrt(x) }},
	{"R f32 = floor X", func(x, _, _ float32) float32 { return kernel.Floor(x) }},
	{"R f32 = ceil X", func(x, _, _ float32) float32 { return kernel.Ceil(x) }},
	{"R f32 = ftrunc X", func(x, _, _ float32) float32 { return kernel.Trunc(x) }},
	{"R f32 = roundeven X", func(x, _, _ float32) float32 { return kernel.RoundToEven(x) }},
	{"R f32 = nearrsqrt X", func(x, _, _ float32) float32 { return kernel.Rsqrt(x) }},
	{"T bool = feq X Y; R f32 = select T Y Z", func(x, y, z float32) float32 { return either(x == y, y, z) }},
	{"T bool = fne X Y; R f32 = select T Y Z", func(x, y, z float32) float32 { return either(x != y, y, z) }},
	{"T bool = flt X Y; R f32 = select T Y Z", func(x, y, z float32) float32 { return either(x < y, y, z) }},
	{"T bool = fle X Y; R f32 = select T Y Z", func(x, y, z float32) float32 { return either(x <= y, y, z) }},
	{"T i64 = load i64 P; R f32 = stof T", func(x, y, _ float32) float32 { return float32(int64(joined(x, y))) }},
	{"T i64 = load i64 P; R f32 = utof T", func(x, y, _ float32) float32 { return float32(joined(x, y)) }},
	{"T f64 = load f64 P; R f32 = fconv T", func(x, y, _ float32) float32 { return float32(math.Float64frombits(joined(x, y))) }},
	{"T f64 = fconv X; U f64 = fadd T T; R f32 = fconv U", func(x, _, _ float32) float32 { return x + x }},
}

func joined(low, high float32) uint64 {
	return uint64(math.Float32bits(high))<<32 | uint64(math.Float32bits(low))
}

// floatRow is a thread's operands and results.
type floatRow struct {
	X, Y, Z, _ float32
	Results    [28]float32
}

func floatKernel(cases []floatCase) *program.Kernel {
	code := `$0 global "rows" 0 8 param 0
$1 private "array" 20 4
b0
	v0 ptr = arg ptr +8 $0
	v1 i32 = place block.x
	v2 i32 = place thread.x
	v3 i32 = mul v1 32:i32
	v4 i32 = add v3 v2
	v5 i64 = mulwideu v4 128:i32
	v6 ptr = offset v0 v5
	v7 f32 = load f32 v6
	v8 f32 = load f32 +4 v6
	v9 f32 = load f32 +8 v6
`
	for i, c := range cases {
		name := func(n int) string { return fmt.Sprint("v", 10+3*i+n) }
		names := strings.NewReplacer("P", "v6", "X", "v7", "Y", "v8", "Z", "v9", "T", name(0), "U", name(1), "R", name(2), "; ", "\n\t")
		code += names.Replace(fmt.Sprintf("\t%s; store f32 +%d P R\n", c.code, 16+4*i))
	}
	return &program.Kernel{Params: []program.Param{{Kind: program.Slice, Size: 128, Align: 8}}, Code: code + "\tend\n", Program: new(program.Program)}
}

func floatRows() []floatRow {
	random, rows := rand.New(rand.NewPCG(6, 6)), make([]floatRow, 1<<16)
	// These make subnormals, products that are subnormal, float64s that are subnormal as float32s, and ties.
	kinds := [][2]uint32{{0, 0x80ffffff}, {0, 0x80000003}, {0x1c000000, 0x83f00801}, {0x36000000, 0x83ffffff}, {0x3e000000, 0x81ffffff}, {0, 0xffe00081}, {0x80, 0xffffff00}}
	operand := func() float32 {
		if random.IntN(4) == 0 {
			return math.Float32frombits(uint32(float(random, ir.F32)))
		}
		kind := kinds[random.IntN(len(kinds))]
		return math.Float32frombits(kind[0] | kind[1]&random.Uint32())
	}
	for i := range rows {
		rows[i] = floatRow{X: operand(), Y: operand(), Z: operand()}
		if i%8 == 0 { // a sum that cancels
			rows[i].Z = -rows[i].X * rows[i].Y
		}
	}
	return rows
}

// Rusticl does not promise subnormals, and a flag makes the others flush them.
func TestWeakDevicesGiveGosFloats(t *testing.T) {
	testenv.SkipUnderRace(t)
	for _, c := range []struct {
		runtime    standin.Runtime
		language   *portable.Language
		subnormals bool
		flags      []string
	}{
		{standin.Rusticl, cfamily.OpenCL, false, nil},
		{standin.Intel, cfamily.OpenCL, false, []string{"-cl-denorms-are-zero"}},
		{standin.Intel, spirv.Language, true, nil},
	} {
		t.Run(c.runtime.Name+"-"+c.language.Name, func(t *testing.T) {
			if !c.runtime.InOwnProcess(t) {
				return
			}
			d := portable.UsualGPU
			d.Subnormals, d.ExactDivision = c.subnormals, false
			if c.runtime.Name == standin.Rusticl.Name {
				d.GPU, d.Float64 = false, false
			}
			cases := slices.DeleteFunc(slices.Clone(floatCases), func(c floatCase) bool { return !d.Float64 && strings.Contains(c.code, "f64") })
			compareOn(t, d.Target(c.language), c.flags, cases)
		})
	}
}

// Intel's compiler loses such stores, unless the variable's lifetime has a start.
func TestIntelKeepsStoresOfZeros(t *testing.T) {
	testenv.SkipUnderRace(t)
	if !standin.Intel.InOwnProcess(t) {
		return
	}
	d := portable.UsualGPU
	d.GPU = false
	code := "T ptr = local $1"
	for i := range 5 {
		code += fmt.Sprintf("; store i32 +%d T 0:i32", 4*i)
	}
	code += "; v50 i32 = remu v4 5:i32; v51 i64 = mulwideu v50 4:i32; U ptr = offset T v51; R f32 = load f32 U"
	compareOn(t, d.Target(spirv.Language), nil, []floatCase{{code, func(_, _, _ float32) float32 { return 0 }}})
}

func compareOn(t *testing.T, to *target.Target, flags []string, cases []floatCase) {
	t.Helper()
	lowered, err := to.Lower(floatKernel(cases), nil)
	succeed(t, err)
	device := gusttest.Device(t)
	module, err := device.LoadModule([]byte(lowered.General.Code), &gust.ModuleOptions{Flags: flags})
	succeed(t, err)
	defer module.Close()
	rows := floatRows()
	runOnRows(t, device, module, rows)
	for i, c := range cases {
		compareFloats(t, c, i, rows)
	}
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func runOnRows(t *testing.T, device *gust.Device, module *gust.Module, rows []floatRow) {
	t.Helper()
	k, err := module.Kernel(portable.Entry)
	succeed(t, err)
	q, err := device.NewQueue(nil)
	succeed(t, err)
	defer q.Close()
	buffer, err := gust.Alloc[floatRow](device, len(rows))
	succeed(t, err)
	defer buffer.Close()
	succeed(t, buffer.Write(t.Context(), q, rows))
	const distance = int64(0) // of the buffer from its allocation
	q.Launch(launch.Grid(len(rows)/32).Block(32), k.With(distance, buffer))
	succeed(t, buffer.Read(t.Context(), q, rows))
}

func compareFloats(t *testing.T, c floatCase, column int, rows []floatRow) {
	t.Helper()
	for _, row := range rows {
		got, want := float64(row.Results[column]), float64(c.want(row.X, row.Y, row.Z))
		near := strings.Contains(c.code, "near") && math.Abs(got/want-1) <= 0x1p-22
		if !sameFloat(got, want) && !near {
			t.Errorf("%s, of %x, %x and %x, is %x, want %x", c.code, row.X, row.Y, row.Z, got, want)
			return
		}
	}
}
