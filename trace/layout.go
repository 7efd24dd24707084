package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gustgpu/gust/internal/schedule"
)

// formatVersion is that of the JSON's otherData, and of the page's data.
const formatVersion = 1

// timeline is a snapshot laid out in rows, none of whose bars overlap.
type timeline struct {
	snapshot
	origin time.Time // when the first command was queued
	rows   []*row
	bars   []bar // by row, and then by time
}

type row struct {
	source int
	lane   string
	nth    int // of the rows that the lane needs
	bars   []bar
}

func (r *row) name() string {
	if r.nth == 0 {
		return r.lane
	}
	return fmt.Sprintf("%s (%d)", r.lane, r.nth+1)
}

type bar struct {
	*schedule.Record
	row        int
	start, end time.Duration // since the origin
	after      []int         // indices of bars
}

// jitter is how far two commands of one native queue can seem to overlap, when the
// clocks were related anew between them.
const jitter = 20 * time.Microsecond

// neverRan is the lane of commands that failed before they reached one.
const neverRan = "never ran"

// laneOrder follows the data through the device.
var laneOrder = []string{"write", "upload", "device", "compute", "download", "read", "host", neverRan}

func laneRank(lane string) int {
	return slices.IndexFunc(laneOrder, func(prefix string) bool { return strings.HasPrefix(lane, prefix) })
}

func layOut(s snapshot) *timeline {
	tl := &timeline{snapshot: s}
	type laneKey struct {
		source int
		name   string
	}
	lanes := make(map[laneKey][]bar)
	for _, c := range s.commands {
		if tl.origin.IsZero() || c.Queued.Before(tl.origin) {
			tl.origin = c.Queued
		}
	}
	for _, c := range s.commands {
		key := laneKey{c.source, cmp.Or(c.Row, neverRan)}
		lanes[key] = append(lanes[key], bar{Record: c.Record, start: c.Started.Sub(tl.origin), end: c.Ended.Sub(tl.origin)})
	}
	for key, bars := range lanes {
		tl.addLane(key.source, key.name, bars)
	}
	slices.SortFunc(tl.rows, func(a, b *row) int {
		return cmp.Or(a.source-b.source, laneRank(a.lane)-laneRank(b.lane), cmp.Compare(a.lane, b.lane), a.nth-b.nth)
	})

	index := make(map[uint64]int, len(s.commands))
	for i, r := range tl.rows {
		for _, b := range r.bars {
			b.row, index[b.ID] = i, len(tl.bars)
			tl.bars = append(tl.bars, b)
		}
		r.bars = nil
	}
	for i := range tl.bars {
		for _, id := range tl.bars[i].After {
			if earlier, ok := index[id]; ok { // or it was dropped, or is of a queue outside the trace
				tl.bars[i].after = append(tl.bars[i].after, earlier)
			}
		}
	}
	return tl
}

// addLane gives each bar the first row that is free. Host tasks and copies of Go
// slices do run side by side in one lane.
func (tl *timeline) addLane(source int, lane string, bars []bar) {
	slices.SortStableFunc(bars, func(a, b bar) int { return cmp.Compare(a.start, b.start) })
	var rows []*row
	var free []time.Duration
	for _, b := range bars {
		i := slices.IndexFunc(free, func(at time.Duration) bool { return at <= b.start || lane != "host" && at <= b.start+jitter })
		if i < 0 {
			i = len(rows)
			rows, free = append(rows, &row{source: source, lane: lane, nth: i}), append(free, 0)
		}
		late := max(0, free[i]-b.start)
		b.start, b.end = b.start+late, b.end+late
		rows[i].bars, free[i] = append(rows[i].bars, b), b.end
	}
	tl.rows = append(tl.rows, rows...)
}

// details are what both formats say of a command, beside its name and its place.
type details struct {
	ID        uint64  `json:"id"`
	Queued    float64 `json:"queued_us"`
	Submitted float64 `json:"submitted_us"`
	Bytes     int     `json:"bytes,omitempty"`
	Grid      string  `json:"grid,omitempty"`
	Block     string  `json:"block,omitempty"`
	Error     string  `json:"error,omitempty"`
}

func (tl *timeline) details(b *bar) details {
	d := details{ID: b.ID, Queued: micros(b.Queued.Sub(tl.origin)), Submitted: micros(b.Submitted.Sub(tl.origin)), Bytes: b.Bytes}
	if g, t := b.Shape.Grid, b.Shape.Block; t[0] != 0 {
		d.Grid, d.Block = fmt.Sprintf("%d×%d×%d", g[0], g[1], g[2]), fmt.Sprintf("%d×%d×%d", t[0], t[1], t[2])
	}
	if b.Err != nil {
		d.Error = clip(b.Err.Error(), maxError)
	}
	return d
}

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
