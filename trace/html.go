package trace

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"sync"
	"time"
)

var (
	//go:embed page.html
	pageText string
	//go:embed page.js
	pageScript string
)

var page = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"duration": showDuration,
		"mean":     func(t Total) time.Duration { return t.Time / time.Duration(t.Count) },
		"rate":     showRate,
	}).Parse(pageText))
})

func showDuration(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return fmt.Sprintf("%.1f µs", micros(d))
	case d < time.Second:
		return fmt.Sprintf("%.2f ms", micros(d)/1000)
	}
	return fmt.Sprintf("%.3f s", d.Seconds())
}

func showRate(t Total) string {
	rate := float64(t.Bytes) / float64(t.Time)
	if rate < 1 {
		return fmt.Sprintf("%.1f MB/s", rate*1000)
	}
	return fmt.Sprintf("%.1f GB/s", rate)
}

type pageRow struct {
	Source string `json:"source"`
	Name   string `json:"name"`
}

type pageBar struct {
	Name  string  `json:"name"`
	Kind  string  `json:"kind"`
	Row   int     `json:"row"`
	Start float64 `json:"start_us"`
	End   float64 `json:"end_us"`
	After []int   `json:"after,omitempty"`
	details
}

// WriteHTML writes the commands that have ended as a page with a timeline and the
// [Trace.Summary]. It needs no other file, and no network.
func (t *Trace) WriteHTML(w io.Writer) error {
	ch := layOut(t.snapshot())
	rows, bars := make([]pageRow, len(ch.rows)), make([]pageBar, len(ch.bars))
	for i, r := range ch.rows {
		s := ch.sources[r.source]
		rows[i] = pageRow{s.name + " on " + s.device, r.name()}
	}
	var first, last time.Duration
	for i := range ch.bars {
		b := &ch.bars[i]
		bars[i] = pageBar{b.Name, b.Kind.String(), b.row, micros(b.start), micros(b.end), b.after, ch.details(b)}
		last = max(last, b.end)
		if i == 0 || b.start < first {
			first = b.start
		}
	}
	return page().Execute(w, map[string]any{
		"Commands": len(bars), "Dropped": ch.dropped, "Span": last - first, "Totals": ch.totals,
		"Data":   map[string]any{"version": formatVersion, "rows": rows, "bars": bars},
		"Script": template.JS(pageScript),
	})
}
