package main

import ("testing"; "fmt"; "runtime"; "os"; "strings"; "slices"; "strconv"; "golang.org/x/sys/unix"; "github.com/gustgpu/gust")

func TestTune(t *testing.T) {
	runtime.GOMAXPROCS(1)
	dev := must(gust.Open("cpu"))
	p := newProblem(must(strconv.Atoi(os.Getenv("SIDE"))))
	p.bodies = p.bodies[:256]; p.product = 96
	l, y := p.load(dev), make([]float32, len(p.x))
	for _, r := range allRivals {
		if !strings.Contains(r.name, os.Getenv("ONLY")) { continue }
		check(r.verify(l))
		ts := [2][]float64{}
		for range 5 { for i, f := range []func(int){repeat(func() { r.plain(p, y) }), r.on(l)} {
			var a, b unix.Timespec
			unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &a)
			f(max(2, 1<<21/len(p.x)))
			unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &b)
			ts[i] = append(ts[i], float64(b.Nano()-a.Nano())/2)
		}}
		fmt.Printf("%-34s %8.0f µs  %.2f\n", r.name, slices.Min(ts[0])/1000, slices.Min(ts[1])/slices.Min(ts[0]))
	}
}
