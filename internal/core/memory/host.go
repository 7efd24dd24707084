package memory

import (
	"os"
	"sync"
	"unsafe"

	"github.com/gustgpu/gust/internal/core/failure"
)

// HostBytes returns the memory that the process can have: the host's, or its container's.
var HostBytes = sync.OnceValues(physical)

// Pages returns at least size bytes of zeroed Go memory, in whole pages that no
// other object shares. A driver locks memory by the page.
func Pages(size int) ([]byte, error) {
	// Go ends the process when the system refuses it memory.
	total, err := HostBytes()
	if err != nil {
		return nil, err
	}
	if uint64(size) >= total {
		return nil, failure.Newf(failure.ErrOutOfMemory, "the host has only %d bytes of memory", total)
	}
	if err := Probe(size); err != nil {
		return nil, err
	}
	page := os.Getpagesize()
	size = (size + page - 1) &^ (page - 1)
	block := make([]byte, size+page)
	skip := -int(uintptr(unsafe.Pointer(&block[0]))) & (page - 1)
	return block[skip:][:size:size], nil
}

// Probe fails if the system would refuse Go that many more bytes, as it does under a limit on the
// address space. Only large sizes are worth the question.
func Probe(size int) error {
	const arena = 64 << 20 // the unit in which Go's heap grows
	if size < arena/4 {
		return nil
	}
	if err := tryMapping(size + 2*arena); err != nil {
		return failure.Newf(failure.ErrOutOfMemory, "the system refuses %d more bytes of memory: %w", size, err)
	}
	return nil
}

// PagesOf returns data up to the end of its last page, if those pages are all its
// own. Locking a shared page would change how a driver treats the other objects in it.
func PagesOf(data []byte) ([]byte, error) {
	page := os.Getpagesize()
	if into := int(uintptr(unsafe.Pointer(unsafe.SliceData(data)))) & (page - 1); into != 0 {
		return nil, failure.Invalidf("the slice starts %d bytes into a page of %d", into, page)
	}
	size := (len(data) + page - 1) &^ (page - 1)
	if size > cap(data) {
		return nil, failure.Invalidf("the slice's capacity ends %d bytes into a page of %d", cap(data)&(page-1), page)
	}
	return data[:size], nil
}
