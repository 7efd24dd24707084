package machine_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gustgpu/gust/internal/format/ptx"
	"github.com/gustgpu/gust/internal/softgpu/machine"
)

func TestEveryThreadRunsOnce(t *testing.T) {
	body := "mov.u32 %r1, 0;"
	for _, pair := range []string{"nctaid.z ctaid.z", "nctaid.y ctaid.y", "nctaid.x ctaid.x", "ntid.z tid.z", "ntid.y tid.y", "ntid.x tid.x"} {
		size, index, _ := strings.Cut(pair, " ")
		body += "mov.u32 %r2, %" + size + "; mov.u32 %r3, %" + index + "; mad.lo.u32 %r1, %r1, %r2, %r3;"
	}
	r, counts := load(t, kernel("", body+"mad.wide.u32 %word, %r1, 4, %base; red.add.u32 [%word], 1; ret;")), make([]uint32, 24*105)
	l := linear(0, 0, mapped(r.memory, counts))
	l.Grid, l.Block = machine.Dim{X: 2, Y: 3, Z: 4}, machine.Dim{X: 3, Y: 5, Z: 7}
	r.mustRun(t, l)
	for i, n := range counts {
		if n != 1 {
			t.Fatalf("thread %d ran %d times", i, n)
		}
	}
}

func TestFaults(t *testing.T) {
	const base = 1 << 32 // of the only allocation
	for _, tt := range []struct {
		declarations, code string
		kind               machine.FaultKind
		access             machine.Access
	}{
		{"", "ld.global.u32 %r1, [%base+512]", machine.IllegalAddress, machine.Access{Space: ptx.Global, Address: base + 512, Size: 4}},
		{"", "st.u8 [%base+-1], 0", machine.IllegalAddress, machine.Access{Address: base - 1, Size: 1, Write: true}},
		{"", "ld.v2.u32 {%r1, %r2}, [%base+4]", machine.MisalignedAddress, machine.Access{Address: base + 4, Size: 8}},
		{".shared .u32 s;", "red.shared.add.u32 [s+4], 1", machine.IllegalAddress, machine.Access{Space: ptx.Shared, Address: 1028, Size: 4, Write: true}},
		{"", "ld.local.u32 %r1, [0]", machine.IllegalAddress, machine.Access{Space: ptx.Local, Size: 4}},
		{".const .u32 c;", "ld.const.u32 %r1, [c+4]", machine.IllegalAddress, machine.Access{Space: ptx.Const, Address: 4, Size: 4}},
		{"", "ld.shared.u32 %r1, [%r0]", machine.IllegalAddress, machine.Access{Space: ptx.Shared, Size: 4}},
		{"", "trap", machine.Trap, machine.Access{}},
		{"", "bar.sync %i", machine.InvalidBarrier, machine.Access{}},
		{"", "bar.sync 1, 64", machine.Deadlock, machine.Access{}},
		{"", "call %base, shape", machine.InvalidTarget, machine.Access{}},
		{"", "brx.idx %i, ways", machine.InvalidTarget, machine.Access{}},
	} {
		t.Run(tt.code, func(t *testing.T) {
			src := kernel(`.file 1 "k.cu" `+tt.declarations, `
				shape: .callprototype _ (); ways: .branchtargets done; setp.eq.u32 %p0, %i, 101;
				.loc 1 12 3
				@%p0 `+tt.code+";\ndone:")
			r := load(t, src)
			err := r.run(linear(2, 64, mapped(r.memory, make([]uint32, 128))))
			before, _, _ := strings.Cut(src, "@%p0")
			want := machine.Place{Block: machine.Dim{X: 1}, Thread: machine.Dim{X: 37}, Line: 1 + strings.Count(before, "\n"), Source: "k.cu:12"}
			if got, ok := errors.AsType[*machine.Fault](err); !ok || got.Kind != tt.kind || got.Kernel != "k" || got.Place != want || got.Access != tt.access {
				t.Errorf("got %v, want %v at %v, of %v", err, tt.kind, want, tt.access)
			}
		})
	}
}

func TestFaultMessage(t *testing.T) {
	r := load(t, kernel("", ""))
	const want = "illegal address in kernel k, block (0,0,0), thread (31,0,0), PTX line 12: 4-byte write at .global address 0x10000007c, " +
		"offset 124 of the 124 bytes of memory at 0x100000000 (parameter 0, data)"
	if err := r.run(linear(1, 32, mapped(r.memory, make([]uint32, 31)))); err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestStackOverflow(t *testing.T) {
	err := load(t, kernel(".func f() { call f; ret; }", "call f;")).run(linear(1, 32, 0))
	if f, ok := errors.AsType[*machine.Fault](err); !ok || f.Kind != machine.StackOverflow {
		t.Errorf("got %v, want a stack overflow", err)
	}
}

func TestStop(t *testing.T) {
	for _, code := range []string{"top: bra top;", "top: bar.sync 0; bra top;", "top: nanosleep.u32 1000000; bra top;", "ret;"} {
		r := load(t, kernel("", code))
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		if err := r.instance.Run(ctx, r.kernel, linear(1<<30, 64, 0)); !errors.Is(err, machine.Stopped) {
			t.Errorf("%s: got %v, want it stopped", code, err)
		}
		cancel()
	}
}

func TestGatedKernelsLetOthersRun(t *testing.T) {
	gated := load(t, kernel("", `red.add.u32 [%base+4], 1;
		spin: ld.volatile.u32 %r1, [%base]; setp.eq.u32 %p0, %r1, 0; @%p0 bra spin; ret;`))
	words := make([]uint32, 2)
	gate, waiting, l := &words[0], &words[1], linear(1, 1, mapped(gated.memory, words))
	launches := uint32(2 * runtime.GOMAXPROCS(0))
	done := make(chan error, launches)
	for range launches {
		go func() { done <- gated.run(l) }()
	}
	for atomic.LoadUint32(waiting) < launches && len(done) == 0 {
		runtime.Gosched()
	}
	load(t, kernel("", "ret;")).mustRun(t, linear(8, 64, 0))
	if len(done) > 0 {
		t.Fatalf("a kernel ended before its gate opened: %v", <-done)
	}
	atomic.StoreUint32(gate, 1)
	for range launches {
		if err := <-done; err != nil {
			t.Error(err)
		}
	}
}

func TestTime(t *testing.T) {
	r, times := load(t, kernel("", `mov.u64 %d1, %globaltimer; nanosleep.u32 500000; mov.u64 %d2, %globaltimer;
		st.u64 [%base], %d1; st.u64 [%base+8], %d2; ret;`)), make([]int64, 2)
	start := time.Now()
	r.mustRun(t, linear(1, 1, mapped(r.memory, times)))
	if slept, took := time.Duration(times[1]-times[0]), time.Since(start); slept < 500*time.Microsecond || slept > took {
		t.Errorf("a sleep of 500µs measured %v in a launch of %v", slept, took)
	}
}

func TestInvalidLaunches(t *testing.T) {
	r := load(t, header+".entry k(.param .u64 p) .reqntid 64 { ret; }")
	greedy := linear(1, 64, 0)
	greedy.DynamicShared = machine.MaxShared + 1
	for want, l := range map[string]machine.Launch{
		"grid (0,1,1)":      linear(0, 64, 0),
		"block (2000,1,1)":  linear(1, 2000, 0),
		"more than 64":      linear(1, 65, 0),
		"not the required":  linear(1, 32, 0),
		"bytes of param":    linear(1, 64),
		"of dynamic shared": greedy,
	} {
		if err := r.run(l); !errors.Is(err, machine.ErrLaunch) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %v with %q", err, machine.ErrLaunch, want)
		}
	}
}
