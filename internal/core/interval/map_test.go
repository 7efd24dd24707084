package interval

import (
	"math/rand/v2"
	"testing"
)

func TestMapAgreesWithAnArray(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var m Map[int]
	var want [200]int
	for step := 1; step <= 5000; step++ {
		start := random.Uint64N(uint64(len(want)))
		end := start + 1 + random.Uint64N(min(30, uint64(len(want))-start))
		m.Cut(start, end, func(v int) int { return v })
		switch random.IntN(3) {
		case 0:
			m.Join(start, end).Value = step
			for i := start; i < end; i++ {
				want[i] = step
			}
		case 1:
			for s := range m.Overlapping(start, end) {
				s.Value++
			}
			for i := start; i < end; i++ {
				want[i]++
			}
		default:
			m.DeleteFunc(func(s *Span[int]) bool { return s.Start >= start && s.End <= end })
			clear(want[start:end])
		}

		var got [len(want)]int
		spans := 0
		for s := range m.Overlapping(0, uint64(len(want))) {
			for i := s.Start; i < s.End; i++ {
				got[i] += s.Value
			}
			spans++
		}
		if got != want || spans != m.Len() {
			t.Fatalf("step %d: got %v in %d spans, with Len %d; want %v", step, got, spans, m.Len(), want)
		}
	}
}
