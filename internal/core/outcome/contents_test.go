package outcome

import (
	"errors"
	"math/rand/v2"
	"testing"
)

const size = 96

func randomArea(random *rand.Rand) (a Area, bytes []uint64) {
	rows := Rows{Width: 1 + random.Uint64N(6), Height: 1 + random.Uint64N(3)}
	rows.RowPitch = rows.Width + random.Uint64N(4)
	rows.PlanePitch = rows.RowPitch*rows.Height + random.Uint64N(3)
	a.Start = random.Uint64N(size / 3)
	for z := range 1 + random.Uint64N(2) {
		for y := range rows.Height {
			for x := range rows.Width {
				bytes = append(bytes, a.Start+z*rows.PlanePitch+y*rows.RowPitch+x)
			}
		}
	}
	a.End = bytes[len(bytes)-1] + 1
	if a.End-a.Start != uint64(len(bytes)) {
		a.Rows = &rows
	}
	return a, bytes
}

// Work is settled late, and learns of its own failure only then, as a kernel does.
func TestFailuresReachExactlyWhatReadsTheirBytes(t *testing.T) {
	type work struct {
		ticket      Ticket
		fails, want bool
	}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var contents [2]Contents
		var failed [2][size]bool
		var pending []work
		settle := func() {
			w := pending[0]
			pending = pending[1:]
			if w.fails {
				w.ticket.Fail(NewCause(errors.New("it failed")))
			}
			if cause, _ := w.ticket.Settle(true); (cause != nil) != w.want {
				t.Fatalf("seed %d: the work failed with %v, and should fail: %v", seed, cause, w.want)
			}
		}
		for range 200 {
			to, from := random.IntN(2), random.IntN(2)
			written, writtenBytes := randomArea(random)
			read, readBytes := randomArea(random)
			uses := []Use{{&contents[to], written, []Access{Overwrite, Overwrite, ReadWrite}[random.IntN(3)]}}
			w := work{fails: random.IntN(12) == 0}
			w.want = w.fails
			if random.IntN(3) == 0 {
				uses = append(uses, Use{&contents[from], read, Read})
				for _, i := range readBytes {
					w.want = w.want || failed[from][i]
				}
			}
			for _, i := range writtenBytes {
				w.want = w.want || uses[0].Access == ReadWrite && failed[to][i]
			}
			for _, i := range writtenBytes {
				failed[to][i] = w.want
			}
			w.ticket, _ = Enter(NewID(), uses)
			pending = append(pending, w)
			for len(pending) > random.IntN(12) {
				settle()
			}
		}
		for len(pending) > 0 {
			settle()
		}
	}
}

func TestAListThatOverflowsStillKnowsWhatIsUnseen(t *testing.T) {
	const n = 3 * maxKept
	for _, missed := range []int{-1, 0, maxKept, n - 1} {
		var list Unseen
		var failures []Failure
		for range n {
			err := errors.New("a failure")
			failures = append(failures, Failure{NewID(), err, NewCause(err)})
			list.Add(failures[len(failures)-1])
		}
		for i, f := range failures {
			if i != missed {
				f.Cause.Examine(&list, f.ID)
			}
		}
		if err := list.Take(Awaited, list.Takes()); (err != nil) != (missed >= 0) || len(list.kept) > maxKept {
			t.Errorf("with failure %d unseen, got %v", missed, err)
		}
	}
}

func TestLayersStayFewOverALastingFailure(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var contents Contents
	Spoil(errors.New("it failed"), Use{&contents, Area{End: 10 * size}, Overwrite})
	for range 20000 {
		area, _ := randomArea(random)
		ticket, _ := Enter(NewID(), []Use{{&contents, area, Overwrite}})
		ticket.Settle(true)
	}
	if n := len(contents.parts.layers); n > 4*size {
		t.Errorf("%d layers cover at most %d bytes", n, size)
	}
}

func TestAFootprintReadsAndWritesWhatItsWorkDoes(t *testing.T) {
	bytesOf := func(a Area) (bytes []uint64) {
		for start, end := a.run(0); start < a.End; start, end = a.run(end) {
			for at := start; at < end; at++ {
				bytes = append(bytes, at)
			}
		}
		return bytes
	}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 1))
		var contents Contents
		var total Footprint
		var reads, writes, gotReads, gotWrites [size]bool
		for range 12 {
			area, _ := randomArea(random)
			area.Rows = nil
			access := Access(random.IntN(3))
			total.Add([]Use{{&contents, area, access}})
			for _, i := range bytesOf(area) {
				reads[i] = reads[i] || access != Overwrite && !writes[i]
				writes[i] = writes[i] || access != Read
			}
		}
		for _, use := range total.Uses {
			for _, i := range bytesOf(use.Area) {
				gotReads[i] = gotReads[i] || use.Access != Overwrite
				gotWrites[i] = gotWrites[i] || use.Access != Read
			}
		}
		if gotReads != reads || gotWrites != writes {
			t.Fatalf("seed %d: the footprint is %v", seed, total.Uses)
		}
	}
}
