package ptx

import (
	"errors"
	"fmt"
)

// The kinds of [Error], for use with [errors.Is].
var (
	// ErrNotPTX reports text that does not start with a .version directive.
	ErrNotPTX = errors.New("not PTX")
	// ErrSyntax reports malformed PTX.
	ErrSyntax = errors.New("syntax error")
	// ErrVersion reports a .version newer than the parser knows.
	ErrVersion = errors.New("unsupported PTX version")
	// ErrLimit reports a module that exceeds one of this package's limits.
	ErrLimit = errors.New("limit exceeded")
)

// Limits on a module. They bound the time and memory that any input can cost.
const (
	// MaxSourceSize is the longest text, in bytes, that is parsed in full.
	MaxSourceSize = 64 << 20
	// MaxNodes bounds the statements, operands and variables of a module together.
	MaxNodes = 1 << 22
	// MaxNesting bounds the depth of blocks, expressions and initializers.
	MaxNesting = 100
	// MaxRegisters bounds N in a declaration of the form %r<N>.
	MaxRegisters = 1 << 20
	// MaxVariableSize bounds the size and the alignment of a variable, in bytes.
	MaxVariableSize = 1 << 30
	// MaxInitializedSize bounds the bytes that a module's initializers span.
	MaxInitializedSize = 64 << 20
)

// An Error says where and why a module was refused.
type Error struct {
	Line   int   // counted from 1
	Kind   error // from this package: ErrNotPTX, ErrSyntax, ErrVersion or ErrLimit
	Detail string
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d: %v: %s", e.Line, e.Kind, e.Detail)
}

// Unwrap returns the error's kind.
func (e *Error) Unwrap() error { return e.Kind }
