package failure

import "strings"

// CompileError is the cause of an error when a compiler refuses source code.
type CompileError struct {
	Summary string // the first error, with its line
	Log     string // all that the compiler said
}

func (e *CompileError) Error() string { return e.Summary }

// Compile returns the error for a compiler's log.
func Compile(log string) *CompileError {
	summary, _, _ := strings.Cut(strings.TrimSpace(log), "\n")
	for line := range strings.Lines(log) {
		if strings.Contains(line, "error") {
			summary = line
			break
		}
	}
	return &CompileError{Summary: strings.TrimSpace(summary), Log: log}
}
