package machine_test

import "testing"

const (
	staged     = `.shared .align 16 .b8 s[1024]; .shared .b64 m; .global .align 16 .u32 g[4] = {0x04030201, 20, 30, 40};`
	ownPlace   = "mov.u32 %r1, s; mad.lo.u32 %r1, %i, 16, %r1;"
	sumOfPlace = "ld.shared.v4.u32 {%r2, %r3, %r4, %r5}, [%r1]; add.u32 %r0, %r2, %r3; add.u32 %r0, %r0, %r4; add.u32 %r0, %r0, %r5;"
)

var wideCases = []threadCase{
	{name: "cp.async", threads: 40, declarations: staged,
		body: ownPlace + "cp.async.cg.shared.global [%r1], [g], 16; cp.async.commit_group; cp.async.wait_group 0;" + sumOfPlace,
		want: always(0x04030201 + 90)},
	{name: "cp.async of a part", threads: 17, declarations: staged,
		body: ownPlace + "cp.async.ca.shared.global [%r1], [g], 16, %i; cp.async.wait_all;" + sumOfPlace,
		want: func(i uint32) uint32 { return 0x04030201&(1<<(8*i)-1) + []uint32{0, 20, 50, 90}[max(int(i)-1, 0)/4] }},
	{name: "mbarrier", threads: 64, declarations: staged, body: ownPlace + `
			setp.eq.u32 %p0, %i, 0; @%p0 mbarrier.init.shared.b64 [m], 64; bar.sync 0;
			cp.async.ca.shared.global [%r1], [g+4], 4; cp.async.mbarrier.arrive.shared.b64 [m]; st.shared.u32 [%r1+4], %i;
			mbarrier.arrive.shared.b64 %d1, [m];
		first:	mbarrier.test_wait.shared.b64 %p0, [m], %d1; @!%p0 bra first;
			xor.b32 %r2, %i, 32; mov.u32 %r3, s; mad.lo.u32 %r3, %r2, 16, %r3; ld.shared.v2.u32 {%r4, %r5}, [%r3];
			mbarrier.arrive.shared.b64 _, [m];
		second:	mbarrier.try_wait.parity.shared.b64 %p0, [m], 1; @!%p0 bra second;
			add.u32 %r0, %r4, %r5;`,
		want: func(i uint32) uint32 { return 20 + (i ^ 32) }},
	{name: "a bulk copy", threads: 1, declarations: staged, body: ownPlace + `
			mbarrier.init.shared.b64 [m], 1; fence.proxy.async;
			cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [s], [g], 16, [m];
			mbarrier.arrive.expect_tx.shared.b64 %d1, [m], 16;
		wait:	mbarrier.try_wait.shared.b64 %p0, [m], %d1; @!%p0 bra wait;` + sumOfPlace,
		want: always(0x04030201 + 90)},
	{name: "128-bit compare and swap", threads: 1, declarations: staged, body: `
			.reg .b128 old, next;
			ld.global.b128 old, [g]; mov.b64 %d1, 1; mov.b64 %d2, 2; mov.b128 next, {%d1, %d2};
			atom.global.cas.b128 old, [g], old, next; atom.global.cas.b128 next, [g], old, old;
			mov.b128 {%d1, %d2}, next; cvt.u32.u64 %r0, %d2; ld.global.u32 %r1, [g]; add.u32 %r0, %r0, %r1;`,
		want: always(3)},
	{name: "alloca", threads: 40, body: `
			mul.wide.u32 %d1, %i, 4; add.u64 %d2, %d1, 4; alloca.u64 %d3, %d2, 8; alloca.u64 %d4, 8, 8;
			add.u64 %d3, %d3, %d1; st.local.u32 [%d3], %i; st.local.u32 [%d4], 99; ld.local.u32 %r0, [%d3];`,
		want: func(i uint32) uint32 { return i }},
	{name: "the carry of a subtraction", threads: 4, body: "sub.cc.u32 %r1, %i, 2; addc.u32 %r0, 0, 0;",
		want: func(i uint32) uint32 { return i / 2 }},
	{name: "elect", threads: 64, body: "elect.sync _|%p0, -1; vote.sync.ballot.b32 %r0, %p0, -1; popc.b32 %r0, %r0;", want: always(1)},
}

func TestWideAndAsynchronousAccesses(t *testing.T) { runThreadCases(t, wideCases) }
