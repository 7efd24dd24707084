package levelzero

import "time"

// clock interprets kernel timestamps. Only their low kernelTimestampValidBits count, 32 on
// most GPUs, and so they wrap around every few minutes.
type clock struct {
	bits uint32
	tick float64 // in nanoseconds
}

// after returns the time from one stamp to another that is not earlier.
func (c clock) after(from, to uint64) time.Duration {
	unused := 64 - c.bits
	return time.Duration(float64((to-from)<<unused>>unused) * c.tick)
}

// between returns the time from one stamp to another, the shorter way around.
func (c clock) between(from, to uint64) time.Duration {
	unused := 64 - c.bits
	return time.Duration(float64(int64((to-from)<<unused)>>unused) * c.tick)
}
