//go:build linux

package main

import "github.com/gustgpu/gust/internal/native/ffi"

// largest is the size of the largest copy, and of the job's picture.
const largest = 1 << 30

// ordinary is unpinned memory whose pages exist. Each peer's source has the same bytes.
type ordinary struct{ source, result []byte }

func (b *bench) ordinary() (source, result []byte) {
	if b.memory == nil {
		m := &ordinary{make([]byte, largest), make([]byte, largest)}
		b.c("noise", ffi.Ptr(&m.source[0]))(largest)
		copy(m.result, m.source)
		b.memory = m
	}
	return b.memory.source, b.memory.result
}

// digest returns a checksum of data, which every process computes alike.
func (b *bench) digest(data []byte) uint64 {
	sum := new(uint64)
	b.c("digest", ffi.Ptr(&data[0]), ffi.Ptr(sum))(len(data))
	return *sum
}

// take returns the digest of data, and wipes it.
func (b *bench) take(data []byte) uint64 {
	defer clear(data)
	return b.digest(data)
}
