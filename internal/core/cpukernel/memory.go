package cpukernel

import (
	"unsafe"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

func addressOf[T any](s []T) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(s)))) }

// at returns the T at an address.
//
//go:nocheckptr
func at[T any](address uint64) *T { return (*T)(unsafe.Add(nil, address)) }

func roundUp(bytes int) int { return (bytes + ir.MaxAlign - 1) &^ (ir.MaxAlign - 1) }

// aligned returns new memory that starts at a multiple of [ir.MaxAlign].
func aligned(bytes int) []byte {
	memory := make([]byte, bytes+ir.MaxAlign)
	return memory[-addressOf(memory)%ir.MaxAlign:][:bytes]
}
