package machine_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"testing"
	"time"
	"unsafe"

	"github.com/google/go-cmp/cmp"

	"github.com/gustgpu/gust/internal/format/ptx"
	"github.com/gustgpu/gust/internal/softgpu/machine"
	"github.com/gustgpu/gust/internal/softgpu/shadow"
)

const header = ".version 8.3\n.target sm_90\n.address_size 64\n"

// kernel wraps body in a kernel k, which takes one pointer. The body finds that
// in %base, its global thread number in %i, and the address of the i-th 32-bit
// word in %word. What it leaves in %r0 is stored there.
func kernel(declarations, body string) string {
	return header + declarations + `
.entry k(.param .u64 data) {
	.reg .pred %p<4>; .reg .b16 %h<6>; .reg .b32 %r<10>, %i; .reg .b64 %d<6>, %base, %word;
	ld.param.u64 %base, [data];
	mov.u32 %r1, %ctaid.x; mov.u32 %r2, %ntid.x; mov.u32 %r3, %tid.x; mad.lo.u32 %i, %r1, %r2, %r3;
	mad.wide.u32 %word, %i, 4, %base;
	mov.u32 %r0, 0;
` + body + `
	st.global.u32 [%word], %r0;
}`
}

// memory puts allocation i at (i+1)<<32.
type memory []machine.Allocation

func (m *memory) Allocation(addr uint64) machine.Allocation {
	if i := addr>>32 - 1; i < uint64(len(*m)) && addr&(1<<32-1) < uint64(len((*m)[i].Data)) {
		return (*m)[i]
	}
	return machine.Allocation{}
}

func (m *memory) Nearest(addr uint64) (machine.Buffer, bool) {
	a := m.Allocation(addr >> 32 << 32)
	return machine.Buffer{Kind: "memory", Base: a.Base, Size: uint64(len(a.Data))}, a.Data != nil
}

func (*memory) Image(uint64) *machine.Image { return nil }
func (*memory) Malloc(uint64) uint64        { return 0 }
func (*memory) Free(uint64) bool            { return false }

// mapped adds values to m, and returns their address.
func mapped[T any](m *memory, values []T) uint64 {
	data := unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), len(values)*int(unsafe.Sizeof(values[0])))
	*m = append(*m, machine.Allocation{Base: uint64(len(*m)+1) << 32, Data: data, Shadow: shadow.New(uint64(len(data)), true)})
	return uint64(len(*m)) << 32
}

// A rig is a linked program, its kernel k and its memory.
type rig struct {
	memory   *memory
	instance *machine.Instance
	kernel   *machine.Kernel
	chains   shadow.Chains
	done     shadow.History
}

func compile(src string) (*machine.Program, error) {
	m, err := ptx.Parse([]byte(src))
	if err != nil {
		return nil, err
	}
	return machine.Compile(m)
}

func load(t testing.TB, src string) *rig {
	t.Helper()
	p, err := compile(src)
	if err != nil {
		t.Fatal(err)
	}
	return link(t, p)
}

func link(t testing.TB, p *machine.Program) *rig {
	t.Helper()
	r := &rig{memory: new(memory)}
	var addresses []uint64
	for _, v := range p.Variables() {
		addresses = append(addresses, mapped(r.memory, make([]uint64, (v.Size+7)/8)))
	}
	var err error
	if r.instance, err = p.Link(r.memory, addresses); err != nil {
		t.Fatal(err)
	}
	for _, k := range p.Kernels() {
		if k.Name == "k" {
			r.kernel = k
		}
	}
	return r
}

// linear returns a launch in one dimension, whose parameters all have 8 bytes.
func linear(blocks, threads int, params ...uint64) machine.Launch {
	l := machine.Launch{Grid: machine.Dim{X: uint32(blocks), Y: 1, Z: 1}, Block: machine.Dim{X: uint32(threads), Y: 1, Z: 1}}
	for _, p := range params {
		l.Params = binary.LittleEndian.AppendUint64(l.Params, p)
	}
	return l
}

// run runs k, under a watchdog.
func (r *rig) run(l machine.Launch) error {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	return r.instance.Run(ctx, r.kernel, l)
}

// checked returns l with the checks on, after the rig's earlier launches.
func (r *rig) checked(l machine.Launch) machine.Launch {
	l.Checks = &machine.Checks{Operation: r.chains.Begin(&r.done)}
	r.done.Learn(&l.Checks.Operation.History)
	return l
}

func (r *rig) mustRun(t testing.TB, l machine.Launch) {
	t.Helper()
	if err := r.run(l); err != nil {
		t.Fatal(err)
	}
}

// A threadCase is the parts of a kernel, and what each thread of a block must store.
type threadCase struct {
	name               string
	threads            int
	declarations, body string
	want               func(i uint32) uint32
}

func runThreadCases(t *testing.T, cases []threadCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			got, want := make([]uint32, c.threads), make([]uint32, c.threads)
			for i := range want {
				want[i] = c.want(uint32(i))
			}
			execute(t, kernel(c.declarations, c.body), 1, c.threads, got)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("results (-want +got):\n%s", diff)
			}
		})
	}
}

func always(x uint32) func(uint32) uint32 { return func(uint32) uint32 { return x } }

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// evaluate runs code once for each row. The code finds the row's values in
// registers 1 to 4 of every width (%h, %r and %d), and leaves its result in
// register 0 of the given width. The 1-bit registers are %p.
func evaluate(t *testing.T, code string, width int, rows [][4]uint64) []uint64 {
	t.Helper()
	body := "mad.wide.u32 %word, %i, 32, %base;\n"
	for i := 1; i <= 4; i++ {
		// Signed loads leave bits above each value, which must not matter.
		body += fmt.Sprintf("ld.s16 %%h%[1]d, [%%word+%[2]d]; ld.s32 %%r%[1]d, [%%word+%[2]d]; ld.b64 %%d%[1]d, [%%word+%[2]d];\n", i, 8*(i-1))
	}
	widen := map[int]string{1: "selp.u64 %d0, 1, 0, %p0;", 16: "cvt.u64.u16 %d0, %h0;", 32: "cvt.u64.u32 %d0, %r0;"}[width]
	src := kernel("", body+code+";"+widen+"st.u64 [%word], %d0; ret;")
	const threads = 40 // a full warp and a partial one
	blocks := (len(rows) + threads - 1) / threads
	data := make([][4]uint64, blocks*threads)
	copy(data, rows)
	execute(t, src, blocks, threads, data)
	results := make([]uint64, len(rows))
	for i := range results {
		results[i] = data[i][0]
	}
	return results
}

// An operation is code for evaluate, and its reference.
type operation struct {
	code  string
	width int
	want  func(a, b, c, d uint64) uint64
}

func (op operation) check(t *testing.T, rows [][4]uint64) {
	t.Helper()
	t.Run(op.code, func(t *testing.T) {
		for i, got := range evaluate(t, op.code, op.width, rows) {
			in := rows[i]
			if want := op.want(in[0], in[1], in[2], in[3]) & (1<<op.width - 1); got != want {
				t.Fatalf("of %#x: got %#x, want %#x", in, got, want)
			}
		}
	})
}

// rowsOf returns every pair of edges followed by two more, and then random rows.
func rowsOf(edges []uint64, random func() uint64) [][4]uint64 {
	var rows [][4]uint64
	for i, a := range edges {
		for j, b := range edges {
			rows = append(rows, [4]uint64{a, b, edges[(i+2*j)%len(edges)], edges[(3*i+j)%len(edges)]})
		}
	}
	for range 300 {
		rows = append(rows, [4]uint64{random(), random(), random(), random()})
	}
	return rows
}
