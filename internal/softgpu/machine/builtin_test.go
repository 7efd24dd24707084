package machine_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/gustgpu/gust/internal/softgpu/machine"
)

// cString declares a global variable that holds text.
func cString(name, text string) string {
	return fmt.Sprintf(".global .u8 %s[] = {%s};", name, strings.ReplaceAll(strings.Trim(fmt.Sprint([]byte(text+"\x00")), "[]"), " ", ","))
}

func TestPrintf(t *testing.T) {
	for _, tt := range []struct {
		format string
		args   []any
		want   string
	}{
		{"plain 100%% %y", nil, "plain 100% %y"},
		{"%d %lld %u %hhd", []any{-5, int64(-1 << 40), -1, 0x1FF}, "-5 -1099511627776 4294967295 -1"},
		{"[%5d|%-5d|%05d|%+.3d|% d|%.0d]", []any{42, 42, -42, 7, 7, 0}, "[   42|42   |-0042|+007| 7|]"},
		{"%x %#X %#x %#o %#06x", []any{255, 255, 0, 8, 1}, "ff 0XFF 0 010 0x0001"},
		{"%c%f %.2e %g %g %G", []any{65, 1.5, 12345.678, 1e6, 0.25, 1e-5}, "A1.500000 1.23e+04 1e+06 0.25 1E-05"},
		{"%08.2f %05f %F %a", []any{-1.5, math.Inf(-1), math.NaN(), 3.0}, "-0001.50  -inf NAN 0x1.8p+1"},
		{"%s %5s %.1s %s %*d", []any{"", "", "", int64(0), -3, 1}, "hi    hi h (null) 1  "},
	} {
		body, offset := ".local .align 8 .b8 args[64]; mov.u64 %d3, hi;", 0
		for _, arg := range tt.args {
			size, value := 8, fmt.Sprint(arg)
			switch arg := arg.(type) {
			case int:
				size = 4
			case float64:
				value = fmt.Sprintf("%#x", math.Float64bits(arg))
			case string:
				value = "%d3"
			}
			offset = (offset+size-1)/size*size + size
			body += fmt.Sprintf("st.local.b%d [args+%d], %s;", 8*size, offset-size, value)
		}
		r := load(t, kernel(".extern .func (.param .b32 n) vprintf(.param .b64 format, .param .b64 args);"+cString("format", tt.format)+cString("hi", "hi"),
			body+"cvta.global.u64 %d1, format; cvta.local.u64 %d2, args; call (%r0), vprintf, (%d1, %d2);"))
		var got string
		counts := make([]int32, 2)
		l := linear(1, 2, mapped(r.memory, counts))
		l.Print = func(text []byte) { got += string(text) }
		if r.mustRun(t, l); got != tt.want+tt.want || int(counts[1]) != len(tt.args) {
			t.Errorf("two threads printed %q as %q, using %d arguments; want %q twice", tt.format, got, counts[1], tt.want)
		}
	}
}

func TestAssert(t *testing.T) {
	r := load(t, kernel(".extern .func __assertfail(.param .b64 a, .param .b64 b, .param .b32 c, .param .b64 d, .param .b64 e);"+
		cString("condition", "i < 3")+cString("file", "k.cu")+cString("function", "k()"),
		"setp.ge.u32 %p0, %i, 3; @%p0 call __assertfail, (condition, file, 7, function, 1);"))
	err := r.run(linear(1, 4, mapped(r.memory, make([]uint32, 4))))
	if f, ok := errors.AsType[*machine.Fault](err); !ok || f.Kind != machine.Assertion || f.Thread.X != 3 || f.Detail != "i < 3, in k() at k.cu:7" {
		t.Errorf("got %v", err)
	}
}

func TestWideAndAsynchronousAccesses(t *testing.T) {
	const staged = `.shared .align 16 .b8 s[1024]; .shared .b64 m; .global .align 16 .u32 g[4] = {0x04030201, 20, 30, 40};`
	const own = "mov.u32 %r1, s; mad.lo.u32 %r1, %i, 16, %r1;"
	const sum = "ld.shared.v4.u32 {%r2, %r3, %r4, %r5}, [%r1]; add.u32 %r0, %r2, %r3; add.u32 %r0, %r0, %r4; add.u32 %r0, %r0, %r5;"
	runThreadCases(t, []threadCase{
		{name: "cp.async", threads: 40, declarations: staged,
			body: own + "cp.async.cg.shared.global [%r1], [g], 16; cp.async.commit_group; cp.async.wait_group 0;" + sum,
			want: always(0x04030201 + 90)},
		{name: "cp.async of a part", threads: 17, declarations: staged,
			body: own + "cp.async.ca.shared.global [%r1], [g], 16, %i; cp.async.wait_all;" + sum,
			want: func(i uint32) uint32 { return 0x04030201&(1<<(8*i)-1) + []uint32{0, 20, 50, 90}[max(int(i)-1, 0)/4] }},
		{name: "mbarrier", threads: 64, declarations: staged, body: own + `
			setp.eq.u32 %p0, %i, 0; @%p0 mbarrier.init.shared.b64 [m], 64; bar.sync 0;
			cp.async.ca.shared.global [%r1], [g+4], 4; cp.async.mbarrier.arrive.shared.b64 [m]; st.shared.u32 [%r1+4], %i;
			mbarrier.arrive.shared.b64 %d1, [m];
		first:	mbarrier.test_wait.shared.b64 %p0, [m], %d1; @!%p0 bra first;
			xor.b32 %r2, %i, 32; mov.u32 %r3, s; mad.lo.u32 %r3, %r2, 16, %r3; ld.shared.v2.u32 {%r4, %r5}, [%r3];
			mbarrier.arrive.shared.b64 _, [m];
		second:	mbarrier.try_wait.parity.shared.b64 %p0, [m], 1; @!%p0 bra second;
			add.u32 %r0, %r4, %r5;`,
			want: func(i uint32) uint32 { return 20 + (i ^ 32) }},
		{name: "a bulk copy", threads: 1, declarations: staged, body: own + `
			mbarrier.init.shared.b64 [m], 1; fence.proxy.async;
			cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [s], [g], 16, [m];
			mbarrier.arrive.expect_tx.shared.b64 %d1, [m], 16;
		wait:	mbarrier.try_wait.shared.b64 %p0, [m], %d1; @!%p0 bra wait;` + sum,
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
	})
}
