package gokernel

import (
	"errors"
	"math"
	"testing"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/program"
)

var marker = &backend.Op{Kind: backend.Marker}

// Nobody asks about the first stream's events, just as the scheduler would not.
func TestAnEventAnswersForAllThatItWaitedFor(t *testing.T) {
	r := newRig(t)
	a, b, c := r.stream(), r.stream(), r.stream()
	awaited, later := r.report(), r.report()
	first := r.submit(a, r.op(awaited, -1, 1))
	r.submit(a, r.op(later, -2, 1))
	second := r.submit(b, marker, first)
	third := r.submit(c, r.op(r.report(), 3, 1), second)
	run(c)
	r.await(third.Query)
	r.wantFault(awaited, "got -1")
	r.wantFault(later, "")
	if got := r.printed(); got != "-1\n3\n" {
		t.Errorf("printed %q", got)
	}

	run(a)
	r.await(a.Idle)
	r.wantFault(later, "got -2")
}

func TestAFaultIsOnlyItsOwnLaunchs(t *testing.T) {
	r := newRig(t)
	s := r.stream()
	const launches = 3 * slabWords / receiptWords
	var reports []*program.Report
	for i := range launches {
		reports = append(reports, r.report())
		_, err := s.Submit(r.op(reports[i], i%3-1, 0), nil, backend.NoEvent)
		r.ok(err)
	}
	run(s)
	r.await(s.Idle)
	for i, report := range reports {
		r.wantFault(report, []string{"got -1", "", ""}[i%3])
	}
}

func TestTheFirstFaultOfAReplayWins(t *testing.T) {
	r := newRig(t)
	s, report := r.stream(), r.report()
	for _, value := range []int{1, -2, -3, 4} {
		r.submit(s, r.op(report, value, 0))
	}
	run(s)
	r.await(s.Idle)
	r.wantFault(report, "got -2")
}

func TestSerialNumbersStartAgain(t *testing.T) {
	r := newRig(t)
	s := r.stream()
	launch := func(value int, fault string) {
		t.Helper()
		report := r.report()
		r.submit(s, r.op(report, value, 0))
		run(s)
		r.await(s.Idle)
		r.wantFault(report, fault)
	}
	launch(-1, "got -1") // which leaves the number 1 in the report
	s.serial = math.MaxUint32 - 1
	launch(2, "")
	launch(3, "")
	launch(-4, "got -4")
}

func TestASubmissionMayFailAtAnyStep(t *testing.T) {
	const steps = 5 // two fills, the kernel and two copies
	for step := 1; step <= steps; step++ {
		t.Run("", func(t *testing.T) {
			r := newRig(t)
			s, failed, next := r.stream(), r.report(), r.report()
			r.f.failAfter = step
			if e, err := s.Submit(r.op(failed, -1, 1), nil, backend.Timed); e != nil || !errors.Is(err, errTest) {
				t.Fatalf("got %v and the error %v", e, err)
			}
			r.submit(s, r.op(next, 2, 1))
			run(s)
			r.await(s.Idle)
			r.wantFault(next, "")
			if got := r.printed(); got != "2\n" {
				t.Errorf("printed %q", got)
			}
		})
	}
}

func TestClosingAStreamDropsWhatNobodyCollected(t *testing.T) {
	r := newRig(t)
	s, err := r.d.NewStream(backend.StreamOptions{})
	r.ok(err)
	other := r.stream()
	r.submit(other, marker, r.submit(s.(*stream), r.op(r.report(), 1, 1)))
	run(other)
	s.Close()
	r.await(other.Idle)
}

// sink is a stream that drops its work.
type sink struct{ backend.Stream }

func (sink) Submit(*backend.Op, []backend.Event, backend.EventKind) (backend.Event, error) {
	return nil, nil
}
func (sink) Idle() (bool, error) { return true, nil }

func TestALaunchAllocatesNothing(t *testing.T) {
	r := newRig(t)
	s, op := r.stream(), r.op(r.report(), 1, 0)
	s.native = sink{s.native}
	v := r.kernel.Native.(*kernel).general
	v.parameters, v.takesLog = fakeParameters[:len(fakeParameters)-1], false
	allocations := testing.AllocsPerRun(100, func() {
		_, err := s.Submit(op, nil, backend.NoEvent)
		r.ok(err)
		_, err = s.Idle()
		r.ok(err)
	})
	if allocations != 0 {
		t.Errorf("a launch and its collection allocate %v times", allocations)
	}
}
