package failure

import "errors"

// Why an event has no time.
var (
	ErrUntimed     = errors.New("not timed")
	ErrNotFinished = errors.New("not finished")
)
