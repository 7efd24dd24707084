package memory

import (
	"os"
	"unsafe"

	"github.com/gustgpu/gust/internal/failure"
)

// Pages returns at least size bytes of zeroed Go memory, in whole pages that no
// other object shares. A driver locks memory by the page.
func Pages(size int) ([]byte, error) {
	// Go ends the process when the system refuses it memory.
	total, err := physical()
	if err != nil {
		return nil, err
	}
	if uint64(size) >= total {
		return nil, failure.Newf(failure.ErrOutOfMemory, "the host has only %d bytes of memory", total)
	}
	page := os.Getpagesize()
	size = (size + page - 1) &^ (page - 1)
	block := make([]byte, size+page)
	skip := -int(uintptr(unsafe.Pointer(&block[0]))) & (page - 1)
	return block[skip:][:size:size], nil
}
