package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
)

type figure interface{ area() int }

type (
	disc     int16
	oblong   struct{ w, h int }
	dot      struct{}
	growing  struct{ n int }
	enlarged struct {
		figure
		by int
	}
	wide [40]int32
)

func (d disc) area() int     { return 3 * int(d) * int(d) }
func (o oblong) area() int   { return o.w * o.h }
func (o oblong) sides() int  { return 4 }
func (dot) area() int        { return 0 }
func (g *growing) area() int { g.n++; return g.n }
func (e enlarged) area() int { return e.figure.area() * e.by }
func (w wide) area() int     { return int(w[w[0]&31]) }

func figureOf(t int) figure {
	switch t % 7 {
	case 0:
		return disc(t)
	case 1:
		return oblong{t & 8, 3}
	case 2:
		return dot{}
	case 3:
		return &growing{t}
	case 4:
		return enlarged{enlarged{disc(2), t}, 3}
	case 5:
		return wide{int32(t), 5: 7, 12: 9}
	}
	return nil
}

func methodCalls(t int, in, out []uint64) {
	all := [3]figure{figureOf(t), figureOf(t + 3), &oblong{t, t}}
	for i := range 5 {
		if f := all[(i+t)%3]; f != nil {
			out[i] = uint64(f.area())
		}
	}
	bound := all[2].area
	out[5] = uint64(bound() + figure.area(all[2]))
}

func assertions(t int, in, out []uint64) {
	var v any = figureOf(t)
	switch f := v.(type) {
	case nil:
		out[0] = 1
	case disc, dot:
		out[0] = 2
	case *growing:
		out[0] = uint64(f.n)
	case interface{ sides() int }:
		out[0] = uint64(f.sides())
	case figure:
		out[0] = uint64(f.area())
	}
	o, ok := v.(oblong)
	w, _ := v.(wide)
	out[1], out[2], out[3] = uint64(o.w+o.h), bit(ok), uint64(w[t%13])
}

func sumOfAny(values ...any) (sum int) {
	for _, v := range values {
		switch v := v.(type) {
		case int:
			sum += v
		case string:
			sum += len(v)
		}
	}
	return sum
}

func equalInterfaces(t int, in, out []uint64) {
	a, b := figureOf(t), figureOf(t%5*t)
	out[0], out[1], out[2] = bit(a == b), bit(a == a), bit(a == oblong{8, 3})
	var x, y any = math.Sqrt(float64(t - 9)), "abc"[t&1:]
	out[3], out[4] = bit(x == x), bit(y == "bc")
	type tagged struct {
		name string
		v    any
	}
	out[5] = bit(tagged{"a", t & 1} == tagged{"ab"[:1+t>>1&1], 1})
	out[6] = bit([2]any{t, []int{}} == [2]any{-1, []int{}})
	out[7] = uint64(sumOfAny(t, "four", 2.5, nil))
}

func faultOfUncomparable(t int, in, out []uint64) {
	var v, w any = t, t
	if t == 9 {
		v, w = out, out
	}
	out[0] = bit(v == w)
}

type rangeError struct{ by int }

func (*rangeError) Error() string { return "out of range" }

func validate(t int) error {
	switch t % 5 {
	case 0:
		return errors.New("zero")
	case 1:
		return &rangeError{t}
	case 2:
		return fmt.Errorf("%d is too large", t)
	case 3:
		return fmt.Errorf("%d%%: %w", t, &rangeError{-t})
	}
	return nil
}

func errorResults(t int, in, out []uint64) {
	err := validate(t)
	out[0], out[1] = bit(err == nil), bit(errors.Is(err, validate(t)))
	if r, ok := errors.AsType[*rangeError](err); ok {
		out[2], out[3] = uint64(r.by), bit(errors.Is(err, r))+uint64(len(r.Error()))
	}
}

type operator struct {
	weight int
	apply  func(a, b int) int
}

func adder(n int) func(a, b int) int { return func(a, b int) int { n++; return a + b + n } }

func functionValues(t int, in, out []uint64) {
	operators := []operator{{1, adder(t)}, {2, func(a, b int) int { return a * b }}, {3, adder(100)}, {4, nil}}
	for i := range 6 {
		if o := operators[(t+i*i)&3]; o.apply != nil {
			out[i] = uint64(o.apply(i, o.weight))
		}
	}
	round := math.Floor
	for range t % 3 {
		out[6] += uint64(round(2.5))
		round = math.Ceil
	}
	var late func() int
	call := func() int { return late() }
	late = func() int { return t }
	out[7] = uint64(call())
	late = oblong{t, 2}.area
	out[7] += uint64(call())
}

func counted(out []uint64, t int) (n int) {
	if t == 5 {
		return 1
	}
	defer func(by int) { n *= by }(t)
	t++
	defer func() { n += t; out[1]++ }()
	if t&1 == 0 {
		return 7
	}
	return 9
}

func deferredCalls(t int, in, out []uint64) { out[0] = uint64(counted(out, t)) }

type settings struct {
	cache   map[int]int
	verbose bool
}

func (s *settings) twice(n int) int {
	if s.verbose {
		fmt.Println(n)
	}
	if s.cache != nil {
		return s.cache[n]
	}
	return 2 * n
}

func deadCode(t int, in, out []uint64) { out[0] = uint64(new(settings).twice(t)) }

func faultWithSprintf(t int, in, out []uint64) {
	out[0] = 1
	if t == 17 {
		panic(fmt.Sprintf("%d%% of %#x", t, in[3]))
	}
}

func faultWithItoa(t int, in, out []uint64) {
	out[0] = 1
	if t == 3 {
		panic("no room for " + strconv.Itoa(t*1000) + " items")
	}
}

var (
	errRoot    = errors.New("root")
	errWrapped = fmt.Errorf("wrapped: %w", errRoot)
)

func sentinelErrors(t int, in, out []uint64) {
	err := [...]error{nil, errRoot, errWrapped, fmt.Errorf("again: %w", errWrapped)}[t&3]
	out[0], out[1], out[2] = bit(err == errRoot), bit(errors.Is(err, errRoot)), bit(errors.Is(err, errWrapped))
}
