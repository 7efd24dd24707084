package memory

import "golang.org/x/sys/unix"

func physical() (uint64, error) { return unix.SysctlUint64("hw.memsize") }

// tryMapping has nothing to find out, as macOS grants any size and provides the pages later.
func tryMapping(int) error { return nil }
