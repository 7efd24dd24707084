package machine_test

import "testing"

func TestControlFlow(t *testing.T) {
	runThreadCases(t, []threadCase{
		{name: "loops of different lengths", threads: 70, body: `
			mov.u32 %r1, %i;
		loop:	add.u32 %r0, %r0, %r1; sub.u32 %r1, %r1, 1; setp.gt.s32 %p0, %r1, 0; @%p0 bra loop;`,
			want: func(i uint32) uint32 { return i * (i + 1) / 2 }},
		{name: "lanes rejoin after a block that comes last", threads: 32, body: `
			setp.lt.u32 %p0, %i, 5; @%p0 bra cold;
		join:	activemask.b32 %r0; bra done;
		cold:	add.u32 %r1, %r1, 1; bra join;
		done:`, want: always(0xFFFFFFFF)},
		{name: "values that are the same for all, or only seem so", threads: 70, body: `
			.reg .u32 size, twice, changed, guarded;
			mov.u32 size, %ntid.x; add.u32 twice, size, size;
			mov.u32 changed, 1; add.u32 changed, changed, changed;
			setp.lt.u32 %p0, %i, 40; @%p0 add.u32 guarded, twice, 1; selp.u32 %r4, guarded, 0, %p0;
			add.u32 %r0, %r4, changed;`,
			want: func(i uint32) uint32 { return pick[uint32](i < 40, 143, 2) }},
		{name: "indexed branch", threads: 40, body: `
		ways:	.branchtargets one, two, done;
			rem.u32 %r1, %i, 3; brx.idx %r1, ways;
		one:	add.u32 %r0, %r0, 1;
		two:	add.u32 %r0, %r0, 2;
		done:`, want: func(i uint32) uint32 { return []uint32{3, 2, 0}[i%3] }},
		{name: "a guard that its instruction overwrites", threads: 8, body: `
			setp.lt.u32 %p0, %i, 4; mov.pred %p1, 0; @%p0 setp.eq.u32 %p0|%p1, %i, 0; selp.u32 %r0, 1, 0, %p1;`,
			want: func(i uint32) uint32 { return pick[uint32](i > 0 && i < 4, 1, 0) }},
		{name: "recursion with local memory", threads: 40, declarations: `
			.func (.param .u32 sum) triangle(.param .u32 n) {
				.local .u32 kept[20]; .reg .u32 a, b; .reg .pred p;
				ld.param.u32 a, [n]; st.local.u32 [kept+76], a; mov.u32 b, 0;
				setp.eq.u32 p, a, 0; @p bra out;
				sub.u32 a, a, 1;
				{ .param .u32 x, y; st.param.u32 [x], a; call (y), triangle, (x); ld.param.u32 b, [y]; }
			out:	ld.local.u32 a, [kept+76]; add.u32 a, a, b; st.param.u32 [sum], a; ret;
			}`, body: "call (%r0), triangle, (%i);",
			want: func(i uint32) uint32 { return i * (i + 1) / 2 }},
		{name: "indirect calls", threads: 40, declarations: `
			.func (.reg .u32 y) twice(.reg .u32 x) { add.u32 y, x, x; ret; }
			.func (.reg .u32 y) square(.reg .u32 x) { mul.lo.u32 y, x, x; ret; }
			.global .u64 table[2] = {twice, square};`, body: `
			and.b32 %r1, %i, 1; mov.u64 %d1, table; mad.wide.u32 %d1, %r1, 8, %d1; ld.global.u64 %d1, [%d1];
		shape:	.callprototype (.reg .u32 _) _ (.reg .u32 _);
			call (%r0), %d1, (%i), shape;`,
			want: func(i uint32) uint32 { return i * pick(i%2 == 0, 2, i) }},
		{name: "an alias", threads: 1, declarations: `
			.func (.param .u32 y) one() { st.param.u32 [y], 1; ret; }
			.func (.param .u32 y) unity(); .alias unity, one;`, body: "call (%r0), unity;", want: always(1)},
		{name: "a struct by value", threads: 5, declarations: `
			.func (.param .align 8 .b8 out[8]) swap(.param .align 8 .b8 in[8]) {
				.reg .u32 a, b; ld.param.v2.u32 {a, b}, [in]; st.param.v2.u32 [out], {b, a}; ret;
			}`, body: `{
				.param .align 8 .b8 s[8]; .param .align 8 .b8 r[8];
				st.param.v2.u32 [s], {100, %i}; call (r), swap, (s); ld.param.v2.u32 {%r1, %r2}, [r];
			} sub.u32 %r0, %r2, %r1;`, want: func(i uint32) uint32 { return 100 - i }},
	})
}

func TestCooperation(t *testing.T) {
	runThreadCases(t, []threadCase{
		{name: "a barrier does not wait for threads that exited", threads: 100, declarations: ".shared .u32 s[70];", body: `
			setp.ge.u32 %p0, %i, 70; @%p0 exit;
			mov.u32 %r1, s; mad.lo.u32 %r2, %i, 4, %r1; st.shared.u32 [%r2], %i; bar.sync 0;
			mad.lo.s32 %r2, %i, -4, %r1; ld.shared.u32 %r0, [%r2+276];`,
			want: func(i uint32) uint32 { return pick(i < 70, 69-i, 0) }},
		{name: "barrier reductions", threads: 70, body: `
			setp.lt.u32 %p0, %i, 41; bar.red.popc.u32 %r0, 0, %p0;
			bar.red.and.pred %p1, 1, %p0; @%p1 add.u32 %r0, %r0, 100;
			barrier.red.or.pred %p1, 1, 96, !%p0; @%p1 add.u32 %r0, %r0, 1000;`, want: always(1041)},
		{name: "producer and consumer", threads: 96, declarations: ".shared .u32 s;", body: `
			setp.lt.u32 %p0, %i, 32; @%p0 bra consume;
			setp.lt.u32 %p0, %i, 64; @%p0 bra done;
			st.shared.u32 [s], 7; bar.arrive 3, 64; bra done;
		consume: bar.sync 3, 64; ld.shared.u32 %r0, [s];
		done:`, want: func(i uint32) uint32 { return pick[uint32](i < 32, 7, 0) }},
		{name: "shuffles on both sides of a branch", threads: 32, body: `
			setp.lt.u32 %p0, %i, 16; @%p0 bra low;
			shfl.sync.bfly.b32 %r0, %i, 16, 31, -1; bra done;
		low:	shfl.sync.bfly.b32 %r0, %i, 16, 31, -1;
		done:`, want: func(i uint32) uint32 { return i ^ 16 }},
		{name: "shuffle up in segments", threads: 32, body: "shfl.sync.up.b32 %r0|%p0, %i, 2, 0x1800, -1; @!%p0 add.u32 %r0, %r0, 100;",
			want: func(i uint32) uint32 { return pick(i%8 < 2, i+100, i-2) }},
		{name: "shuffle down", threads: 64, body: "shfl.sync.down.b32 %r0, %i, 5, 31, -1;",
			want: func(i uint32) uint32 { return pick(i%32 < 27, i+5, i) }},
		{name: "shuffle by index", threads: 32, body: "shfl.sync.idx.b32 %r0, %i, 19, 0x101F, -1;",
			want: func(i uint32) uint32 { return i&16 + 3 }},
		{name: "votes in tiles", threads: 32, body: `
			and.b32 %r1, %i, 16; shl.b32 %r1, 0xFFFF, %r1; setp.lt.u32 %p0, %i, 20;
			vote.sync.ballot.b32 %r0, %p0, %r1; vote.sync.all.pred %p1, %p0, %r1; @%p1 not.b32 %r0, %r0;`,
			want: func(i uint32) uint32 { return pick[uint32](i < 16, 0xFFFF0000, 0xF0000) }},
		{name: "match", threads: 32, body: "and.b32 %r1, %i, 3; match.any.sync.b32 %r0, %r1, -1;",
			want: func(i uint32) uint32 { return 0x11111111 << (i % 4) }},
		{name: "redux in a partial warp", threads: 10, body: `
			sub.s32 %r1, %i, 3; redux.sync.min.s32 %r1, %r1, -1; redux.sync.add.u32 %r0, %i, -1; add.s32 %r0, %r0, %r1;`, want: always(42)},
		{name: "a spin lock within and between warps", threads: 70, declarations: ".shared .u32 lock, total;", body: `
			setp.eq.u32 %p0, %i, 0; @%p0 st.shared.u32 [lock], 0; @%p0 st.shared.u32 [total], 0; bar.sync 0;
		spin:	atom.shared.cas.b32 %r1, [lock], 0, 1; setp.ne.u32 %p0, %r1, 0; @%p0 bra spin;
			ld.volatile.shared.u32 %r1, [total]; add.u32 %r1, %r1, 1; st.volatile.shared.u32 [total], %r1;
			membar.cta; atom.shared.exch.b32 _, [lock], 0;
			barrier.sync 0; ld.shared.u32 %r0, [total];`, want: always(70)},
		{name: "each thread waits for the next", threads: 40, body: `
			setp.eq.u32 %p0, %i, 39; @%p0 bra done;
		spin:	ld.acquire.gpu.u32 %r0, [%word+4]; setp.eq.u32 %p0, %r0, 0; @%p0 bra spin;
		done:	add.u32 %r0, %r0, 1; st.release.gpu.u32 [%word], %r0; ret;`,
			want: func(i uint32) uint32 { return 40 - i }},
	})
}
