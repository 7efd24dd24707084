package ir

import (
	"fmt"
	"go/token"
	"strings"
)

// Origin is a place in Go source, and the calls that led there.
type Origin struct {
	token.Position
	// Short names the file in the same way on every machine. It is empty in the
	// standard library and in package kernel.
	Short  string
	Func   string
	Caller *Origin
}

// User returns the innermost place that is in the user's code.
func (o *Origin) User() *Origin {
	for o.Short == "" && o.Caller != nil {
		o = o.Caller
	}
	return o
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
