//go:build unix

package cuda

import (
	"os"
	"syscall"

	"github.com/gustgpu/gust/internal/core/failure"
)

// giveDescriptor calls take with a duplicate of fd, which is take's to keep if
// it succeeds.
func giveDescriptor(fd int, take func(fd int32) error) error {
	if int(int32(fd)) != fd {
		return failure.Invalidf("%d is no file descriptor", fd)
	}
	syscall.ForkLock.RLock() // no child process may inherit it
	duplicate, err := syscall.Dup(fd)
	if err == nil {
		syscall.CloseOnExec(duplicate)
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return failure.Invalidf("file descriptor %d: %w; keep it open until the import returns", fd, os.NewSyscallError("dup", err))
	}
	if err = take(int32(duplicate)); err != nil {
		_ = syscall.Close(duplicate)
	}
	return err
}
