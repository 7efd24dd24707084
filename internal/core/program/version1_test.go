package program

import "testing"

func TestTheCodeOfVersion1IsBroughtUpToDate(t *testing.T) {
	const stored = `	setp.ne.s64 %p1, %d1, 0;
	setp.neu.f32 %p2, %f1, %f2;
	ld.volatile.global.u64 %d17, [%d16+64];
	setp.gt.u64 %p4, %d17, 131063;
	@%p4 bra $L3;
	atom.global.add.u64 %d17, [%d16+64], 3;
	setp.gt.s64 %p4, %d17, 131060;
`
	const want = `	setp.eq.s64 %p1, %d1, 0;
	not.pred %p1, %p1;
	setp.neu.f32 %p2, %f1, %f2;
	ld.volatile.global.u64 %d16, [%d16+64];
	ld.volatile.global.u64 %d17, [%d16+64];
	setp.gt.u64 %p4, %d17, 524279;
	@%p4 bra $L3;
	atom.global.add.u64 %d17, [%d16+64], 3;
	setp.gt.s64 %p4, %d17, 524276;
`
	if got := upgradeVersion1(stored); got != want {
		t.Errorf("got\n%s", got)
	}
}
