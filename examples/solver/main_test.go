package main

import (
	"slices"
	"testing"

	"github.com/gustgpu/gust/gusttest"
)

func TestItStopsWhenPlainGoDoes(t *testing.T) {
	got := []float32{10: 100}
	want, wantRounds := slices.Clone(got), 0
	for change := float32(1); change > tolerance; wantRounds++ {
		last := slices.Clone(want)
		change = 0
		for i := 1; i < len(want)-1; i++ {
			want[i] = (last[i-1] + last[i+1]) / 2
			change = max(change, want[i]-last[i], last[i]-want[i])
		}
	}
	rounds, err := solve(t.Context(), gusttest.CUDADevice(t), got)
	if err != nil || rounds != wantRounds || !slices.Equal(got, want) {
		t.Errorf("got %v after %d rounds and %v, want %v after %d", got, rounds, err, want, wantRounds)
	}
}
