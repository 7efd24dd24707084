//go:build !windows

// Package hosttime reads the host's time finely enough to compare it with a device's.
package hosttime

import "time"

// Now returns the current time.
func Now() time.Time { return time.Now() }

// Since returns the time that has passed since a result of [Now].
func Since(start time.Time) time.Duration { return time.Since(start) }
