package ptx

import (
	"errors"
	"testing"
)

// The parser starts near the limit, since reaching it takes seconds under the race detector.
func TestNodeLimit(t *testing.T) {
	for _, src := range []string{"{ a; b; c; }", "{ a 1, 2; }", "{ .reg .b32 x, y; }"} {
		p := newParser([]byte(src))
		p.nodes = MaxNodes - 2
		if p.block(); !errors.Is(p.err, ErrLimit) {
			t.Errorf("%s: got %v, want %v", src, p.err, ErrLimit)
		}
	}
}
