//go:build unix

package source

import (
	"time"

	"golang.org/x/sys/unix"
)

// changeTime returns when a file last changed. The time of modification would not do, as a file keeps
// that when it is moved into place, or restored from an archive.
func changeTime(path string) (time.Time, error) {
	var status unix.Stat_t
	err := unix.Stat(path, &status)
	return time.Unix(status.Ctim.Unix()), err
}
