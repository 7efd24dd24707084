package backend

import (
	"slices"
	"testing"
)

func TestRuns(t *testing.T) {
	for _, c := range []struct {
		place Place
		want  []Run
	}{
		{Place{Pitch: 4, LayerPitch: 8}, []Run{{0, 0, 2, 2, 0, true}}},
		{Place{Pitch: 4, LayerPitch: 12}, []Run{{0, 0, 2, 1, 0, false}, {0, 1, 2, 1, 12, true}}},
		{Place{Pitch: 5, LayerPitch: 10}, []Run{{0, 0, 1, 1, 0, false}, {1, 0, 1, 1, 5, false}, {0, 1, 1, 1, 10, false}, {1, 1, 1, 1, 15, true}}},
	} {
		if got := slices.Collect(c.place.Runs([3]int{4, 2, 2})); !slices.Equal(got, c.want) {
			t.Errorf("pitches %d and %d give %v, want %v", c.place.Pitch, c.place.LayerPitch, got, c.want)
		}
	}
}
