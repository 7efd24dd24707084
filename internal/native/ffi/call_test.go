package ffi

import (
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/gustgpu/gust/internal/testing/testenv"
)

func fixture(t testing.TB) *Library {
	l, err := Open(testenv.SharedLibrary(t, "libfixture.so", "testdata/fixture.c"), "empty")
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// path is one way to reach C.
type path struct {
	call    func(*Scope, Func, ...Arg) uintptr
	general func(*Scope, Func, ...Value) uintptr
}

func onBothPaths(t *testing.T, test func(*testing.T, *Library, path)) {
	l := fixture(t)
	if Trampoline {
		t.Run("trampoline", func(t *testing.T) { test(t, l, path{Call, CallGeneral}) })
	}
	t.Run("portable", func(t *testing.T) {
		test(t, l, path{
			func(s *Scope, fn Func, args ...Arg) uintptr { return callPortable(s, fn, args, nil) },
			func(s *Scope, fn Func, values ...Value) uintptr {
				words, floats := place(hostABI(), values)
				return callPortable(s, fn, words, floats)
			},
		})
	})
}

func TestManyArguments(t *testing.T) {
	onBothPaths(t, func(t *testing.T, l *Library, p path) {
		got := make([]int64, 23)
		want := []int64{-3, 65535, -5}
		args := []Arg{Ptr(&got[0]), Int(int8(-3)), Int(uint16(65535)), Int(int32(-5))}
		for i := range int64(19) {
			want = append(want, i<<40-7)
			args = append(args, Int(i<<40-7))
		}
		last := int64(99)
		p.call(nil, l.Lookup("many"), append(args, Ptr(&last))...)
		want = append(want, last)
		if !slices.Equal(got, want) {
			t.Errorf("C saw %v, want %v", got, want)
		}
		if off := int32(p.call(nil, l.Lookup("misalignment"))); off != 0 {
			t.Errorf("the C stack is %d bytes off alignment", off)
		}
		if s := GoString(Foreign[byte](p.call(nil, l.Lookup("greeting")))); s != "hello" {
			t.Errorf("greeting = %q", s)
		}
	})
}

func TestFloats(t *testing.T) {
	onBothPaths(t, func(t *testing.T, l *Library, p path) {
		got := make([]float64, 12)
		p.general(nil, l.Lookup("floats"), Ptr(&got[0]), Float32(1.5), Int(2), Float64(3.25), Float32(-4),
			Float64(5), Float64(6), Float64(7), Float64(8), Float64(9), Float64(1e300), Int(11), Float32(12.5))
		if want := []float64{1.5, 2, 3.25, -4, 5, 6, 7, 8, 9, 1e300, 11, 12.5}; !slices.Equal(got, want) {
			t.Errorf("C saw %v, want %v", got, want)
		}
	})
}

func TestStructsByValue(t *testing.T) {
	onBothPaths(t, func(t *testing.T, l *Library, p path) {
		var large [128]byte
		var sum int64
		for i := range large {
			large[i] = byte(255 - i)
			sum += int64(i * (255 - i))
		}
		got := make([]int64, 10)
		p.general(nil, l.Lookup("structs"), Ptr(&got[0]), Struct([2]int32{-1, 2}), Struct([2]int64{3, 4}),
			Struct(large), Struct([3]byte{5, 6, 7}), Struct([2]int64{8, 9}), Int(10))
		if want := []int64{-1, 2, 3, 4, sum, 5, 7, 8, 9, 10}; !slices.Equal(got, want) {
			t.Errorf("C saw %v, want %v", got, want)
		}
	})
}

// TestPlacement checks the conventions that this machine cannot run. A -1 stands
// for a pointer to a copy.
func TestPlacement(t *testing.T) {
	wide, large := Struct([2]int64{21, 22}), Struct([3]int64{31, 32, 33})
	one := Int(1)
	for _, c := range []struct {
		name   string
		abi    abi
		values []Value
		want   []int
	}{
		{"arm64 large struct", aapcs, []Value{large, wide}, []int{-1, 21, 22}},
		{"arm64 leaves the last register", aapcs, []Value{one, one, one, one, one, one, one, wide, Int(2)}, []int{1, 1, 1, 1, 1, 1, 1, 0, 21, 22, 2}},
		{"windows structs", win64, []Value{wide, Struct([3]byte{}), Struct([2]int16{5})}, []int{-1, -1, 5}},
		{"windows floats by position", win64, []Value{one, Float32(1), one}, []int{1, 0x3f800000, 1}},
	} {
		words, _ := place(c.abi, c.values)
		var got []int
		for _, w := range words {
			if w.ptr != nil {
				got = append(got, -1)
			} else {
				got = append(got, int(w.word))
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: placed %v, want %v", c.name, got, c.want)
		}
	}
}

// atDepth calls f under depth stack frames.
func atDepth(depth int, f func() int64) int64 {
	if depth == 0 {
		return f()
	}
	return atDepth(depth-1, f)
}

func TestOutParametersAtEveryStackDepth(t *testing.T) {
	store := fixture(t).Lookup("store")
	for depth := range 1500 {
		got := make(chan int64)
		go func() { // a new goroutine has a small stack, which grows at some depth
			got <- atDepth(depth, func() int64 {
				var out int64
				Call(nil, store, Ptr(&out), Int(depth+1))
				return out
			})
		}()
		if out := <-got; out != int64(depth+1) {
			t.Fatalf("at depth %d the result was %d", depth, out)
		}
	}
}

// square moves the stack of the goroutine that it runs on.
var square = Callback(func(v int64) int64 {
	return atDepth(20000, func() int64 { runtime.GC(); return v * v })
})

func TestCallbackOnTheSameThread(t *testing.T) {
	onBothPaths(t, func(t *testing.T, l *Library, p path) {
		var out int64
		if got := p.general(nil, l.Lookup("call_here"), Int(square), Int(7), Ptr(&out)); got != 50 || out != 49 {
			t.Errorf("result %d and out-parameter %d, want 50 and 49", got, out)
		}
	})
}

func TestCallbacksFromForeignThreads(t *testing.T) {
	onBothPaths(t, func(t *testing.T, l *Library, p path) {
		if got := p.call(nil, l.Lookup("call_from_threads"), Int(square)); got != 140 {
			t.Errorf("sum of squares = %d, want 140", got)
		}
	})
}

func scopeOf(l *Library, context uintptr) *Scope {
	return &Scope{context, l.Lookup("context_get"), l.Lookup("context_set"), l.Lookup("context_push"), l.Lookup("context_pop")}
}

func TestScope(t *testing.T) {
	onBothPaths(t, func(t *testing.T, l *Library, p path) {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		current := l.Lookup("context_current")
		for _, c := range []struct{ before, wanted, result, after uintptr }{
			{0, 1, 1, 1}, {1, 1, 1, 1}, {2, 1, 1, 2}, {0, 13, 201, 0}, {2, 13, 201, 2},
		} {
			p.call(nil, l.Lookup("context_set"), Int(c.before))
			result := uintptr(uint32(p.call(scopeOf(l, c.wanted), current)))
			if after := p.call(nil, current); result != c.result || after != c.after {
				t.Errorf("%+v: result %d, and %d is current afterwards", c, result, after)
			}
		}
	})
}

func TestScopeFollowsGoroutines(t *testing.T) {
	onBothPaths(t, func(t *testing.T, l *Library, p path) {
		current := l.Lookup("context_current")
		var wg sync.WaitGroup
		for id := range uintptr(32) {
			scope := scopeOf(l, 100+id)
			wg.Go(func() {
				for range 500 {
					if got := p.call(scope, current); got != scope.Context {
						t.Errorf("context %d was current, want %d", got, scope.Context)
						return
					}
					runtime.Gosched()
				}
			})
		}
		wg.Wait()
	})
}

func TestTheNextCallFollowsOnlyASuccess(t *testing.T) {
	l := fixture(t)
	for _, status := range []int32{0, 201} {
		got := make([]int64, 23)
		args := []Arg{Ptr(&got[0])}
		for i := range 22 {
			args = append(args, Int(i+1))
		}
		next := &Frame{Func: l.Lookup("many"), Args: append(args, Ptr(new(int64(23))))}
		first := &Frame{Func: l.Lookup("echo"), Args: []Arg{Int(int64(status) + 1<<40)}, Next: next}
		if result := int32(first.Call()); result != status || slices.Contains(got, 0) != (status != 0) {
			t.Errorf("after the status %d, the result is %d and the next call saw %v", status, result, got)
		}
		var last Deferred
		last.Set(nil, l.Lookup("echo"), []Arg{Int(0)})
		last.Next = first
		first.Next = nil
		if last.Call(); last.Followed() != (status == 0) {
			t.Errorf("a next call with the status %d is reported as %v", status, last.Followed())
		}
	}
}

func TestTrampolineDoesNotAllocate(t *testing.T) {
	if !Trampoline {
		t.Skip("only the trampoline promises this")
	}
	l := fixture(t)
	scope, store := scopeOf(l, 1), l.Lookup("store")
	n := int64(1000)
	if allocs := testing.AllocsPerRun(100, func() {
		var out int64
		Call(scope, store, Ptr(&out), Int(n))
		n = out + 1
	}); allocs != 0 {
		t.Errorf("%v allocations per call", allocs)
	}
}

func BenchmarkCall(b *testing.B) {
	l := fixture(b)
	scope, empty := scopeOf(l, 1), l.Lookup("empty")
	for b.Loop() {
		Call(scope, empty, Int(1), Int(2))
	}
}
