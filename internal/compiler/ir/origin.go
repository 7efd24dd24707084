package ir

import (
	"fmt"
	"go/token"
	"strings"

	"github.com/gustgpu/gust/internal/core/program"
)

// Origin is a place in Go source, and the calls that led there.
type Origin struct {
	token.Position
	Func   string
	Caller *Origin
	// Place is the innermost of them that is outside the standard library and package kernel.
	// It is all that is stored.
	Place *program.Place
}

// Error says why a kernel cannot be compiled.
type Error struct {
	At     *Origin
	What   string
	Advice string // what to write instead
}

func (e *Error) Error() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%v: %s", e.At.Position, e.What)
	if e.Advice != "" {
		fmt.Fprintf(&text, "; %s", e.Advice)
	}
	for o := e.At; o != nil; o = o.Caller {
		if o.Caller == nil {
			fmt.Fprintf(&text, "\n\tin kernel %s", o.Func)
		} else {
			fmt.Fprintf(&text, "\n\tin %s, called at %v", o.Func, o.Caller.Position)
		}
	}
	return text.String()
}
