//go:build linux

package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/internal/benchmark/applied"
	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/kernel/philox"
	"github.com/gustgpu/gust/parallel"
)

// cubJob is struct Job in native/cub.cu.
type cubJob struct {
	algorithm, n, calls, step               int
	keys, values, outKeys, outValues, count uintptr
	temporary                               uintptr
	temporaryBytes                          int
	stream                                  uintptr
}

// The algorithms of native/cub.cu.
const (
	cubSum = iota
	cubPrefixSum
	cubSort32
	cubSort64
	cubSortPairs
	cubFilter
	cubHistogramOfBytes
	cubHistogramOfFloats
	cubSumByKey
)

// cubLibrary returns the library that -cub names, or builds one, which takes a minute.
func (b *bench) cubLibrary() *ffi.Library {
	if *cubPath != "" {
		return must(ffi.Open(must(filepath.Abs(*cubPath)), ""))
	}
	out := filepath.Join(b.folder, "cub.so")
	nvcc := exec.Command("nvcc", "-O3", "-arch=native", "-shared", "-Xcompiler", "-fPIC", "-o", out, filepath.Join(b.folder, "cub.cu"))
	nvcc.Stderr = os.Stderr
	check(nvcc.Run())
	return must(ffi.Open(out, ""))
}

// operands is the memory of one contender.
type operands struct{ keys, values, outKeys, outValues, count *gust.Buffer[uint32] }

// A duel is one algorithm, for n elements.
type duel struct {
	name      string
	algorithm int
	fill      func(q *gust.Queue, o operands) // makes the inputs; nil for random bits
	call      func(q *gust.Queue, v *views)
}

func (d duel) sorts() bool { return d.algorithm >= cubSort32 && d.algorithm <= cubSortPairs }

func ints(b *gust.Buffer[uint32], n int) *gust.Buffer[int] {
	return gust.Reinterpret[int](b.Slice(0, 2*n))
}

func inRunsOf(length uint32) func(*gust.Queue, operands) {
	return func(q *gust.Queue, o operands) {
		applied.OneIn(q, o.keys, length)
		parallel.PrefixSum(q, o.keys, o.keys)
	}
}

// views are the arguments of one call. They are made before the clock starts, as CUB's loop needs none.
type views struct {
	operands
	first       *gust.Buffer[uint32] // of outKeys
	total, bins *gust.Buffer[int]    // count, and the start of outKeys
	bytes       *gust.Buffer[uint8]  // these three are the keys
	floats      *gust.Buffer[float32]
	longs       *gust.Buffer[uint64]
}

// viewsOf returns n elements of each operand. The keys start at an offset, and the values at half of it.
func viewsOf(o operands, offset, n int) *views {
	keys := o.keys.Slice(offset, offset+2*n)
	return &views{
		operands{keys.Slice(0, n), o.values.Slice(offset/2, offset/2+n), o.outKeys.Slice(0, n), o.outValues.Slice(0, n), o.count},
		o.outKeys.Slice(0, 1), ints(o.count, 1), ints(o.outKeys, 256),
		gust.Reinterpret[uint8](keys.Slice(0, n/4)), gust.Reinterpret[float32](keys.Slice(0, n)), gust.Reinterpret[uint64](keys),
	}
}

func sumByKey(q *gust.Queue, v *views) {
	parallel.SumByKey(q, v.outKeys, v.outValues, v.total, v.keys, v.values)
}

var duels = []duel{
	{"sum", cubSum, nil, func(q *gust.Queue, v *views) { parallel.Sum(q, v.first, v.keys) }},
	{"prefix sum", cubPrefixSum, nil, func(q *gust.Queue, v *views) { parallel.PrefixSum(q, v.outKeys, v.keys) }},
	{"sort of uint32", cubSort32, nil, func(q *gust.Queue, v *views) { parallel.Sort(q, v.keys) }},
	{"sort of uint64", cubSort64, nil, func(q *gust.Queue, v *views) { parallel.Sort(q, v.longs) }},
	{"sort of pairs", cubSortPairs, nil, func(q *gust.Queue, v *views) { parallel.SortPairs(q, v.keys, v.values) }},
	{"filter, keeping half", cubFilter, nil, func(q *gust.Queue, v *views) { applied.KeepOdd(q, v.outKeys, v.total, v.keys) }},
	{"histogram of bytes", cubHistogramOfBytes, nil, func(q *gust.Queue, v *views) { parallel.Histogram(q, v.bins, v.bytes, 0, 1) }},
	{"histogram of float32", cubHistogramOfFloats, func(q *gust.Queue, o operands) {
		parallel.Uniform(q, gust.Reinterpret[float32](o.keys), philox.New(3, 0))
	}, func(q *gust.Queue, v *views) { parallel.Histogram(q, v.bins, v.floats, 0, 1.0/256) }},
	{"sum by key, in runs of 8", cubSumByKey, inRunsOf(8), sumByKey},
	{"sum by key, in runs of 500", cubSumByKey, inRunsOf(500), sumByKey},
}

// cub compares package parallel with CUB. Both get the same random inputs, and must give the same results.
func (b *bench) cub() {
	dev := must(gust.FromCUDA(b.cu))
	defer dev.Close()
	q, s, run := must(dev.NewQueue(&gust.QueueOptions{InOrder: true})), must(b.cu.NewStream(nil)), b.cubLibrary().Lookup("run")
	defer s.Close()
	powers := slices.DeleteFunc([]int{10, 16, 20, 26, 29}, func(power int) bool { return power > max(*cubUpTo, 10) })
	const words = 2 << 29
	alloc := func(n int) *gust.Buffer[uint32] { return must(gust.Alloc[uint32](dev, n)) }
	var ours, theirs operands
	for _, o := range []*operands{&ours, &theirs} {
		*o = operands{alloc(words), alloc(words / 2), alloc(words), alloc(words / 2), alloc(2)}
	}
	temporary := alloc(words / 4)
	runCUB := func(job *cubJob) {
		check(b.cu.Do(func() error {
			if status := int32(ffi.Call(nil, run, ffi.Ptr(job))); status != 0 {
				return fmt.Errorf("CUB failed with CUDA's error %d", status)
			}
			return nil
		}))
	}

	fmt.Printf("| time ÷ CUB's, and CUB's time |%s\n|---|%s\n", strings.Join(columnsOf(powers), ""), strings.Repeat("---|", len(powers)+1))
	for _, d := range duels {
		fmt.Printf("| %s |", d.name)
		for _, power := range powers {
			// A sort gets new keys for each call of a batch.
			n := 1 << power
			calls, step := min(100, 1<<31/n), 0
			if d.sorts() {
				calls, step = min(100, max(1, 1<<28/n)), 2*n
			}
			used := (calls-1)*step + 2*n
			refill := func() {
				for _, o := range []operands{ours, theirs} {
					o.keys, o.values = o.keys.Slice(0, used), o.values.Slice(0, used/2)
					parallel.Uniform(q, o.keys, philox.New(1, 0))
					parallel.Uniform(q, o.values, philox.New(2, 0))
					if d.fill != nil {
						d.fill(q, o)
					}
					gust.Fill(q, o.outKeys.Slice(0, n), 0)
					gust.Fill(q, o.outValues.Slice(0, n), 0)
					gust.Fill(q, o.count, 0)
				}
				check(q.Wait(b.ctx))
			}
			job := &cubJob{
				algorithm: d.algorithm, n: n, calls: 1, step: 4 * step, stream: uintptr(s.Handle()), count: theirs.count.Handle(),
				keys: theirs.keys.Handle(), values: theirs.values.Handle(), outKeys: theirs.outKeys.Handle(), outValues: theirs.outValues.Handle(),
			}
			runCUB(job)
			expect("CUB's temporary storage", job.temporaryBytes <= 4*temporary.Len())
			job.temporary = temporary.Handle()
			arguments := make([]*views, calls)
			for i := range arguments {
				arguments[i] = viewsOf(ours, i*step, n)
			}
			contenders := []func(int){func(calls int) {
				job.calls = calls
				runCUB(job)
			}, func(calls int) {
				for _, v := range arguments[:calls] {
					d.call(q, v)
				}
				for long := power > 20; long; { // see finish
					long = q.Stats().Submitted > 0
				}
				check(q.Wait(b.ctx))
			}}

			refill()
			for _, contender := range contenders {
				contender(1)
			}
			if !d.agrees(b, q, ours, theirs, n, job.count != 0) {
				log.Panicf("%s of %d elements differs from CUB's", d.name, n)
			}
			settle := func() {}
			if d.sorts() {
				settle = refill
			}
			if power > powers[0] {
				cell(interleave(11, calls, settle, contenders...))
				continue
			}
			// These times are the host's, which vary more.
			cell(interleave(101, calls, settle, contenders...))
			cell(interleave(101, 1, settle, contenders...))
		}
		fmt.Println()
	}
}

func cell(times []sample) {
	fmt.Printf(" %.2f (%s) |", times[1].with(times[0], ratio).median(), duration(times[0].median()))
}

func columnsOf(powers []int) (columns []string) {
	for _, power := range powers {
		columns = append(columns, fmt.Sprintf(" 2^%d |", power))
	}
	return slices.Insert(columns, 1, " the same, waiting for each |")
}

// agrees compares the results of one call of each contender. CUB's sorts may leave theirs in the second buffers.
func (d duel) agrees(b *bench, q *gust.Queue, ours, theirs operands, n int, inSecond bool) bool {
	equal := func(x, y *gust.Buffer[uint32], n int) bool {
		return must(applied.Equal(b.ctx, q, x.Slice(0, n), y.Slice(0, n)))
	}
	if d.sorts() && inSecond {
		theirs.keys, theirs.values = theirs.outKeys, theirs.outValues
	}
	switch d.algorithm {
	case cubSort32:
		return equal(ours.keys, theirs.keys, n)
	case cubSort64:
		return equal(ours.keys, theirs.keys, 2*n)
	case cubSortPairs:
		return equal(ours.keys, theirs.keys, n) && equal(ours.values, theirs.values, n)
	case cubHistogramOfBytes, cubHistogramOfFloats:
		want := must(gust.Download(b.ctx, q, theirs.outKeys.Slice(0, 256)))
		for i, count := range must(gust.Download(b.ctx, q, ints(ours.outKeys, 256))) {
			if count != int(want[i]) {
				return false
			}
		}
		return true
	}
	return equal(ours.outKeys, theirs.outKeys, n) && equal(ours.outValues, theirs.outValues, n) && equal(ours.count, theirs.count, 2)
}
