package poll

import "sync/atomic"

// Number holds the number of a submission, for any goroutine to read.
type Number struct{ atomic.Uint64 }
