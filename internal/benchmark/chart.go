//go:build linux

package main

import (
	"bytes"
	"fmt"
	"html"
	"math"
	"strings"
)

// The chart's measures, in pixels.
const (
	chartWidth, plotLeft, plotRight = 960, 360, 930
	plotTop, lineHeight, rowPadding = 96, 9, 6
)

// The chart paints its own background, since a page's theme need not be the system's.
const chartStyle = `
svg { --back: #fff; --band: #f3f5f7; --ink: #1f2328; --grid: #d1d9e0; --s0: #0969da; --s1: #1a7f37; --s2: #bc4c00; --s3: #8250df; --s4: #bf3989 }
@media (prefers-color-scheme: dark) {
  svg { --back: #0d1117; --band: #181e27; --ink: #e6edf3; --grid: #3d444d; --s0: #58a6ff; --s1: #56d364; --s2: #f0883e; --s3: #bc8cff; --s4: #ff80c8 }
}
text { font: 13px system-ui, sans-serif; fill: #1f2328; fill: var(--ink, #1f2328) }
.back { fill: #fff; fill: var(--back, #fff) }
.band { fill: #f3f5f7; fill: var(--band, #f3f5f7) }
.grid { stroke: #d1d9e0; stroke: var(--grid, #d1d9e0) }
.c { stroke: #1f2328; stroke: var(--ink, #1f2328) }
`

// Each contender has a shape as well as a colour.
var symbols = []struct{ shape, colour string }{
	{"m-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0", "#0969da"},
	{"m-3-3h6v6h-6z", "#1a7f37"},
	{"m0-4 4 4-4 4-4-4z", "#bc4c00"},
	{"m0-3.5 3.5 6.5h-7z", "#8250df"},
	{"m0 3.5 3.5-6.5h-7z", "#bf3989"},
}

// chart draws each contender's time over C's on a logarithmic axis, as an SVG file.
func (t *table) chart(title string) []byte {
	names := []string{"gust"}
	for _, p := range t.peers {
		names = append(names, p.title)
	}
	low, high, bottom := 0.5, 2.0, plotTop
	for _, res := range t.results {
		bottom += res.height()
		for _, s := range res.pairs {
			if len(s.c) > 0 {
				low, high = min(low, s.ratios().quantile(0.25)), max(high, s.ratios().quantile(0.75))
			}
		}
	}
	low, high = low/1.15, high*1.15
	x := func(ratio float64) float64 {
		return plotLeft + (plotRight-plotLeft)*math.Log(ratio/low)/math.Log(high/low)
	}

	var svg bytes.Buffer
	write := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	text := func(x float64, y int, anchor, words string) {
		write(`<text x="%.1f" y="%d" text-anchor="%s">%s</text>`, x, y, anchor, plain(words))
	}
	write(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img">`, chartWidth, bottom+30)
	write("<title>Time ÷ C's, on %s</title>\n<style>%s", plain(title), chartStyle)
	for i, m := range symbols {
		write(".s%d { fill: %s; stroke: %[2]s; fill: var(--s%[1]d, %[2]s); stroke: var(--s%[1]d, %[2]s) }", i, m.colour)
	}
	write(`</style><rect class="back" width="100%%" height="100%%"/>`)
	text(12, 22, "start", "Time ÷ C's in the same process, with quartiles: left is faster.")
	text(12, 40, "start", title)
	for i, name := range names {
		at := 18 + 180*i
		write(`<path class="s%d" d="M%d 60%s"/>`, i, at, symbols[i].shape)
		text(float64(at+10), 64, "start", name)
	}

	top := plotTop
	for i, res := range t.results {
		if i%2 == 0 {
			write(`<rect class="band" y="%d" width="100%%" height="%d"/>`, top, res.height())
		}
		text(12, top+res.height()/2+4, "start", res.name)
		top += res.height()
	}
	for decade := math.Floor(math.Log10(low)); decade <= math.Log10(high); decade++ {
		for _, step := range []float64{1, 2, 5} {
			tick := step * math.Pow(10, decade)
			class, label := "grid", fmt.Sprintf("%.4g", tick)
			if tick == 1 {
				class, label = "c", "C"
			}
			if low <= tick && tick <= high {
				write(`<path class="%s" d="M%.1f %dV%d"/>`, class, x(tick), plotTop, bottom)
				text(x(tick), plotTop-6, "middle", label)
				text(x(tick), bottom+18, "middle", label)
			}
		}
	}
	top = plotTop
	for _, res := range t.results {
		y := top + rowPadding + lineHeight/2
		for i, s := range res.pairs {
			if len(s.c) > 0 {
				r := s.ratios()
				write(`<path class="s%d" d="M%.1f %dv4m0-2H%.1fm0-2v4"/>`, i, x(r.quantile(0.25)), y-2, x(r.quantile(0.75)))
				write(`<path class="s%d" d="M%.1f %d%s"><title>%s: %s</title></path>`, i, x(r.median()), y, symbols[i].shape, plain(names[i]), r.spread("%.2f"))
				y += lineHeight
			}
		}
		top += res.height()
	}
	write("</svg>")
	return svg.Bytes()
}

// height returns the pixels of a row in the chart, which has a line for each contender that ran it.
func (res *result) height() int {
	height := 2 * rowPadding
	for _, s := range res.pairs {
		if len(s.c) > 0 {
			height += lineHeight
		}
	}
	return height
}

// plain turns Markdown into XML's text.
func plain(markdown string) string { return html.EscapeString(strings.ReplaceAll(markdown, "`", "")) }
