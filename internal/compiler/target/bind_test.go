package target_test

import (
	"errors"
	"hash/crc32"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/launch"
)

type link struct {
	value uint8
	next  *link
}

// The host computes these, so kernels take them from it.
var (
	matrix   = rowsOf(make([]int32, 12), 4)
	diagonal = &matrix[1][1]
	names    = strings.Fields("one three  seventeen")
	none     []int32
	ring     = ringOf(3)
	oddPlace = &new(struct {
		_    [3]byte
		tail [2]uint8
	}).tail
	polynomial = crc32.IEEETable
	settings   struct {
		gain  int32
		cache map[string]int
	}
)

func rowsOf(all []int32, width int) (rows [][]int32) {
	for i := range all {
		all[i] = int32(i * i)
		if i%width == 0 {
			rows = append(rows, all[i:i+width])
		}
	}
	return rows
}

func ringOf(n uint8) *link {
	links := make([]link, n)
	for i := range n {
		links[i] = link{10 + i, &links[(i+1)%n]}
	}
	return &links[1]
}

func count(facts ...bool) (n int32) {
	for _, holds := range facts {
		if holds {
			n++
		}
	}
	return n
}

//gust:kernel
func Gather(out []int32, i int) {
	out[0] = matrix[i][3] + matrix[0][:8][5+i]
	out[1] = int32(len(names[i])) + int32(names[i+1][2])
	out[2] = count(diagonal == &matrix[i][1], &matrix[0][:8][4] == &matrix[i][0], none == nil, polynomial == crc32.IEEETable)
	at := ring
	for range 3 * i {
		out[3] += int32(at.value)
		at = at.next
	}
	out[4] = count(at == ring) + int32(oddPlace[i])
	out[5] = int32(polynomial[i]) + settings.gain
}

// A runner launches a kernel with one thread, and returns what it leaves in 6 elements.
type runner func(call func(out launch.Span[int32]) launch.Call) ([]int32, error)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func runners(t *testing.T) map[string]runner {
	cu, device := gusttest.Context(t), gusttest.Device(t)
	s, err := cu.NewStream(nil)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	q, err := device.NewQueue(nil)
	check(t, err)
	t.Cleanup(func() { check(t, q.Close()) })
	return map[string]runner{
		"stream": func(call func(launch.Span[int32]) launch.Call) ([]int32, error) {
			out, err := cuda.Alloc[int32](cu, 6)
			if err != nil {
				return nil, err
			}
			defer out.Close()
			got := make([]int32, out.Len())
			return got, errors.Join(s.Launch(launch.Grid(1).Block(1), call(out)), out.Read(t.Context(), s, got))
		},
		"queue": func(call func(launch.Span[int32]) launch.Call) ([]int32, error) {
			out, err := gust.Alloc[int32](device, 6)
			if err != nil {
				return nil, err
			}
			defer out.Close()
			got := make([]int32, out.Len())
			launched := q.Launch(launch.Grid(1).Block(1), call(out))
			return got, errors.Join(launched.Wait(t.Context()), out.Read(t.Context(), q, got))
		},
	}
}

func TestKernelsSeeTheHostsVariables(t *testing.T) {
	oddPlace[1], settings.gain = 7, 100
	want := make([]int32, 6)
	Gather(want, 1)
	var all sync.WaitGroup
	for name, run := range runners(t) {
		all.Go(func() {
			got, err := run(func(out launch.Span[int32]) launch.Call { return GatherCall(out, 1) })
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("%s: got %v and the error %v, want %v", name, got, err, want)
			}
		})
	}
	all.Wait()
}

var (
	gain    = int32(2)
	weights = [][]int32{{1}, {3, 5}}
)

//gust:kernel
func Weigh(out []int32) { out[0] = gain * weights[1][1] }

func TestLaunchRefusesChangedVariables(t *testing.T) {
	for path, run := range runners(t) {
		for name, word := range map[string]*int32{"gain": &gain, "weights": &weights[1][1]} {
			for range 2 { // the second launch may take a faster path
				got, err := run(WeighCall)
				if err != nil || got[0] != 10 {
					t.Errorf("%s: got %v and the error %v, want 10", path, got, err)
				}
			}
			*word++
			_, err := run(WeighCall)
			*word--
			if !errors.Is(err, gust.ErrInvalid) || !strings.Contains(err.Error(), "the variable "+name+" has changed") {
				t.Errorf("%s: after a change of %s, the error is %v", path, name, err)
			}
		}
	}
}

type tone struct {
	level int8
	_     int16
	name  string
	next  *tone
	parts [][2]float32
	done  func()
}

// Nothing changes this table, so it is a part of the kernel's code.
var tones = [...]tone{{level: -3, name: "low", done: func() {}}, {next: &tone{name: "high", parts: [][2]float32{{1, 2}, {3, 4}}}}}

//gust:kernel
func Tones(out []int32) {
	i := out[0]
	out[0] = int32(tones[i].level) + int32(tones[i+1].next.parts[i+1][1]) + int32(tones[i+1].next.name[i])
}

func TestConstantTablesMatchTheHosts(t *testing.T) {
	for path, run := range runners(t) {
		got, err := run(TonesCall)
		if err != nil || got[0] != -3+4+'h' {
			t.Errorf("%s: got %v and the error %v", path, got, err)
		}
	}
}
