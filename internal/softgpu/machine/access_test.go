package machine_test

import (
	"math"
	"testing"
)

func TestSpaces(t *testing.T) {
	runThreadCases(t, []threadCase{
		{name: "one generic load from four spaces", threads: 64, declarations: `
			.global .u32 g = 10; .const .u32 unused = 0, c[2] = {0, 11}; .shared .u32 s;
			.global .u64 pointers[2] = {generic(g), generic(c)+4};`, body: `
			.local .u32 l; st.local.u32 [l], %i; st.u32 [s], 12; bar.sync 0;
			and.b32 %r1, %i, 3; ld.global.u64 %d1, [pointers];
			setp.eq.u32 %p0, %r1, 1; @%p0 ld.global.nc.u64 %d1, [pointers+8];
			setp.eq.u32 %p0, %r1, 2; @%p0 cvta.shared.u64 %d1, s;
			setp.eq.u32 %p0, %r1, 3; @%p0 cvta.local.u64 %d1, l;
			ld.u32 %r0, [%d1]; isspacep.shared %p0, %d1; @%p0 add.u32 %r0, %r0, 100;`,
			want: func(i uint32) uint32 { return []uint32{10, 11, 112, i}[i%4] }},
		{name: "dynamic shared memory follows the static", threads: 33, declarations: ".shared .u8 s[3]; .extern .shared .align 16 .b8 rest[];", body: `
			st.shared.u8 [s+2], 200; mov.u32 %r1, rest; mad.lo.u32 %r1, %i, 4, %r1;
			mov.u32 %r2, %dynamic_smem_size; st.shared.u32 [%r1], %r2; bar.sync 0;
			ld.shared.s8 %r0, [s+2]; ld.shared.u32 %r2, [%r1]; add.u32 %r0, %r0, %r2;`, want: always(4*33 - 56)},
		{name: "reserved shared memory", threads: 1, body: `
			mov.u32 %r1, %reserved_smem_offset_1; st.shared.u32 [%r1+280], 9; ld.shared.u32 %r0, [%r1+280];`, want: always(9)},
		{name: "vectors", threads: 2, declarations: ".const .align 16 .u32 c[4] = {1, 2, 3, 4};", body: `
			.reg .v4 .u32 v; ld.const.v4.u32 v, [c]; mov.v2.u32 {%r1, %r2}, {v.w, v.y}; mad.lo.u32 %r0, %r1, 10, %r2;`, want: always(42)},
	})
}

func TestAtomics(t *testing.T) {
	const blocks, threads = 50, 100
	const n = blocks * threads
	for _, tt := range []struct {
		code        string
		start, want uint64
	}{
		{"atom.global.add.u32 %r1, [%base], %i", 0, n * (n - 1) / 2},
		{"red.add.u64 [%base], 0x80000000", 0, n << 31},
		{"atom.relaxed.gpu.add.f32 %r1, [%base], 1.0", 0, bits32(n)},
		{"red.global.add.f32 [%base], 0f00000001", 0, 0},
		{"red.global.add.f64 [%base], 0.5", 0, math.Float64bits(n / 2)},
		{"neg.s32 %r1, %i; red.min.s32 [%base], %r1", 0, 1<<32 - (n - 1)},
		{"red.max.u32 [%base], %i", 0, n - 1},
		{"red.or.b32 [%base], %i", 0, 1<<13 - 1},
		{"red.inc.u32 [%base], 6", 0, n % 7},
		{"red.dec.u32 [%base], 6", 0, 7 - n%7},
		{"atom.cas.b16 %h1, [%base+2], 0xBBBB, 1", 0xBBBBAAAA, 0x1AAAA},
	} {
		t.Run(tt.code, func(t *testing.T) {
			word := []uint64{tt.start}
			execute(t, kernel("", tt.code+"; ret;"), blocks, threads, word)
			if word[0] != tt.want {
				t.Errorf("got %#x, want %#x", word[0], tt.want)
			}
		})
	}
}

// Under the race detector, this also shows that a kernel's races are its own affair.
func TestRacingStores(t *testing.T) {
	r, word := load(t, kernel("", "ld.u32 %r1, [%base]; st.u32 [%base], 5; ret;")), []uint32{0}
	r.mustRun(t, linear(2000, 40, mapped(r.memory, word)))
	if word[0] != 5 {
		t.Errorf("got %d, want 5", word[0])
	}
}
