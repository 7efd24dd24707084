//go:build !linux

package source

import "time"

// copyInterval cannot tell when a binary was copied. On Windows a copy keeps its time of modification.
func copyInterval(string) (linked, written time.Time) { return linked, written }
