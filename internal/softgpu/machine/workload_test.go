package machine_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gustgpu/gust/internal/softgpu/machine"
)

// Each workload computes out from x and y. It is written as a compiler would emit
// it, with a new register for each value.
const prologue = header + `.entry k(.param .u64 px, .param .u64 py, .param .u64 pout, .param .u32 pn) {
	.reg .pred p; .reg .u32 n, i, row, col, %r<16>; .reg .u64 x, y, out, %d<12>; .reg .f32 %f<9>;
	ld.param.u64 %d0, [px]; ld.param.u64 %d1, [py]; ld.param.u64 %d2, [pout]; ld.param.u32 n, [pn];
	cvta.to.global.u64 x, %d0; cvta.to.global.u64 y, %d1; cvta.to.global.u64 out, %d2;
	mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, %tid.x; mad.lo.u32 col, %r0, %r1, %r2;
`

const saxpyPTX = prologue + `
	setp.ge.u32 p, col, n; @p bra done;
	mul.wide.u32 %d3, col, 4; add.u64 %d4, x, %d3; add.u64 %d5, y, %d3; add.u64 %d6, out, %d3;
	ld.global.f32 %f0, [%d4]; ld.global.f32 %f1, [%d5]; fma.rn.f32 %f2, %f0, 2.0, %f1; st.global.f32 [%d6], %f2;
done:	ret;
}`

const rowIndex = "mov.u32 %r3, %ctaid.y; mov.u32 %r4, %ntid.y; mov.u32 %r5, %tid.y; mad.lo.u32 row, %r3, %r4, %r5;"

const stencilPTX = prologue + rowIndex + `
	sub.u32 %r6, row, 1; sub.u32 %r7, col, 1; max.u32 %r8, %r6, %r7; sub.u32 %r9, n, 2;
	setp.ge.u32 p, %r8, %r9; @p bra done;
	mad.lo.u32 i, row, n, col; mul.wide.u32 %d3, i, 4; mul.wide.u32 %d4, n, 4;
	add.u64 %d5, x, %d3; sub.u64 %d6, %d5, %d4; add.u64 %d7, %d5, %d4; add.u64 %d8, out, %d3;
	ld.global.f32 %f0, [%d5]; ld.global.f32 %f1, [%d5+-4]; ld.global.f32 %f2, [%d5+4];
	ld.global.f32 %f3, [%d6]; ld.global.f32 %f4, [%d7];
	add.f32 %f5, %f1, %f2; add.f32 %f6, %f5, %f3; add.f32 %f7, %f6, %f4;
	fma.rn.f32 %f8, %f0, -4.0, %f7; st.global.f32 [%d8], %f8;
done:	ret;
}`

const tile = 16

var matmulPTX = prologue + rowIndex + `
	.shared .f32 a[256], b[256];
	mad.lo.u32 %r8, row, n, %r2; mad.wide.u32 %d3, %r8, 4, x; mad.lo.u32 %r9, %r5, n, col; mad.wide.u32 %d4, %r9, 4, y;
	mov.u32 %r10, a; mad.lo.u32 %r11, %r5, 64, %r10; mad.lo.u32 %r6, %r2, 4, %r11;
	mov.u32 %r12, b; mad.lo.u32 %r13, %r2, 4, %r12; mad.lo.u32 %r7, %r5, 64, %r13;
	mov.f32 %f0, 0.0; mov.u32 i, 0;
loop:	ld.global.f32 %f1, [%d3]; st.shared.f32 [%r6], %f1; ld.global.f32 %f2, [%d4]; st.shared.f32 [%r7], %f2;
	bar.sync 0;` + tileProduct() + `bar.sync 0;
	add.u64 %d3, %d3, 64; mad.wide.u32 %d4, n, 64, %d4; add.u32 i, i, 16; setp.lt.u32 p, i, n; @p bra loop;
	mad.lo.u32 %r14, row, n, col; mad.wide.u32 %d5, %r14, 4, out; st.global.f32 [%d5], %f0; ret;
}`

func tileProduct() string {
	var s strings.Builder
	for k := range tile {
		fmt.Fprintf(&s, "ld.shared.f32 %%f1, [%%r11+%d]; ld.shared.f32 %%f2, [%%r13+%d]; fma.rn.f32 %%f0, %%f1, %%f2, %%f0;\n", 4*k, 4*tile*k)
	}
	return s.String()
}

// A workload works on square matrices. plain computes one row in Go.
type workload struct {
	name, src string
	side      int // in the benchmark
	flat      bool
	plain     func(x, y, out []float32, n, row int)
}

var workloads = []workload{
	{"saxpy", saxpyPTX, 2048, true, func(x, y, out []float32, n, row int) {
		for i := row * n; i < (row+1)*n; i++ {
			out[i] = 2*x[i] + y[i]
		}
	}},
	{"stencil", stencilPTX, 2048, false, func(x, _, out []float32, n, row int) {
		if row == 0 || row == n-1 {
			return
		}
		for i := row*n + 1; i < (row+1)*n-1; i++ {
			out[i] = x[i-1] + x[i+1] + x[i-n] + x[i+n] - 4*x[i]
		}
	}},
	{"matmul", matmulPTX, 256, false, func(x, y, out []float32, n, row int) {
		sums := out[row*n:][:n]
		clear(sums)
		for k, a := range x[row*n:][:n] {
			for col, b := range y[k*n:][:n] {
				sums[col] += a * b
			}
		}
	}},
}

// prepare returns two functions that compute the same, on all cores, and return it.
func (w workload) prepare(t testing.TB, n int) (onMachine func(checks bool) []float32, inGo func() []float32) {
	t.Helper()
	x, y, got, want := make([]float32, n*n), make([]float32, n*n), make([]float32, n*n), make([]float32, n*n)
	for i := range x {
		x[i], y[i] = float32(i*i%13), float32(i%7) // small integers keep every sum exact
	}
	r := load(t, w.src)
	l := linear(n*n/256, 256, mapped(r.memory, x), mapped(r.memory, y), mapped(r.memory, got), uint64(pick(w.flat, n*n, n)))
	if !w.flat {
		l.Grid, l.Block = machine.Dim{X: uint32(n / tile), Y: uint32(n / tile), Z: 1}, machine.Dim{X: tile, Y: tile, Z: 1}
	}
	onMachine = func(checks bool) []float32 {
		if checks {
			r.mustRun(t, r.checked(l))
		} else {
			r.mustRun(t, l)
		}
		return got
	}
	inGo = func() []float32 {
		var wg sync.WaitGroup
		cores := runtime.GOMAXPROCS(0)
		for core := range cores {
			wg.Go(func() {
				for row := core * n / cores; row < (core+1)*n/cores; row++ {
					w.plain(x, y, want, n, row)
				}
			})
		}
		wg.Wait()
		return want
	}
	return onMachine, inGo
}

func TestWorkloads(t *testing.T) {
	for _, w := range workloads {
		if onMachine, inGo := w.prepare(t, 4*tile); !slices.Equal(onMachine(false), inGo()) || !slices.Equal(onMachine(true), inGo()) {
			t.Errorf("%s differs from the same computation in Go", w.name)
		}
	}
}

// BenchmarkWorkloads interleaves each kernel with a plain Go loop and with itself
// under the checks, and reports the ratios.
func BenchmarkWorkloads(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			onMachine, inGo := w.prepare(b, w.side)
			var total [3]time.Duration
			for b.Loop() {
				for i, run := range []func(){func() { inGo() }, func() { onMachine(false) }, func() { onMachine(true) }} {
					start := time.Now()
					run()
					total[i] += time.Since(start)
				}
			}
			b.ReportMetric(float64(total[1])/float64(b.N), "ns/op")
			b.ReportMetric(float64(total[1])/float64(total[0]), "×Go")
			b.ReportMetric(float64(total[2])/float64(total[1]), "×checks")
		})
	}
}
