package ptx

import (
	"slices"
	"testing"
)

func TestExports(t *testing.T) {
	got := Exports([]byte(`.version 7.0
		.target sm_70
		.visible .func (.param .b32 r) f(.param .b32 x);
		.extern .func imported();
		.visible .global .align 4 .u32 table[2] = {1, 2}, count;
		.global .u32 private;
		.weak .func shared() { ret; }
		.visible .func (.param .b32 r) f(.param .b32 x) { ret; }
		.visible .func plain { ret; }
		.visible .entry k(.param .u64 p) .maxntid 32 { unheard.of; }
		.visible .entry cut(`))
	if want := []string{"table", "count", "f", "plain", "k"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
