package memory

import "golang.org/x/sys/unix"

func physical() (uint64, error) { return unix.SysctlUint64("hw.memsize") }
