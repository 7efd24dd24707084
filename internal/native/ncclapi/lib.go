// Package ncclapi is the part of nccl.h that gust uses, one to one. Each function
// is a method of [Lib] without its prefix, is looked up on first use, and returns
// its out-parameters.
package ncclapi

import (
	"unsafe"

	"github.com/gustgpu/gust/internal/native/ffi"
)

// Load finds the library.
func Load() (*Lib, error) {
	library, err := ffi.Find([]string{"libnccl.so.2"}, symbols[symGetVersion].Name)
	if err != nil {
		return nil, err
	}
	return New(library), nil
}

// OldestVersion is the first version of NCCL that has non-blocking communicators.
const OldestVersion = 21400

// NonBlocking returns the configuration of a non-blocking communicator. Its Size ends
// after the field Blocking, so every version of NCCL takes its own defaults for the rest.
func NonBlocking() *Config {
	return &Config{Size: uint64(unsafe.Offsetof(Config{}.CgaClusterSize)), Magic: APIMagic, Version: OldestVersion, Blocking: 0}
}
