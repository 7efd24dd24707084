package gokernel

import (
	"sync"
	"unsafe"

	"github.com/gustgpu/gust/internal/backend"
)

// Freeing memory may wait for all of the device's work, and so could deadlock with a kernel that
// waits for the host. These pools therefore keep what they allocate until the device is closed.
//
// The scheduler loads a kernel again if that runs out of memory, as closed buffers are released. A pool that grows during
// a launch cannot wait for that, since memory is freed only while the device is idle, and the launch keeps it busy.

func free(a backend.Allocation) {
	if a.Free != nil {
		a.Free()
	}
}

// devicePool holds blocks of device memory of one size. Each is an allocation, since on some
// devices a kernel cannot take a part of one.
type devicePool struct {
	adapter backend.Device
	words   int
	spare   backend.FreeList[backend.Allocation]
}

func (p *devicePool) get() (*backend.Allocation, error) {
	if a := p.spare.Get(); a != nil {
		return a, nil
	}
	a, err := p.adapter.Alloc(backend.OnDevice, 8*p.words)
	if err != nil {
		return nil, err
	}
	return &a, nil
}

// put takes a block back, unless it is nil.
func (p *devicePool) put(a *backend.Allocation) {
	if a != nil {
		p.spare.Put(a)
	}
}

// provide makes sure that the pool has a spare block.
func (p *devicePool) provide() error {
	a, err := p.get()
	p.put(a)
	return err
}

// close follows the return of every block.
func (p *devicePool) close() { p.spare.Drain(func(a *backend.Allocation) { free(*a) }) }

// stagingPool holds blocks of staging memory of one size, which it cuts from slabs.
type stagingPool struct {
	adapter backend.Device
	words   int

	mu    sync.Mutex
	spare [][]uint64
	slabs []backend.Allocation
}

const slabWords = 16 << 10

func (p *stagingPool) get() ([]uint64, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.spare) == 0 {
		p.mu.Unlock() // whoever collects a launch puts blocks back, and must not wait for the runtime
		slab, err := p.adapter.Alloc(backend.Staging, 8*slabWords)
		p.mu.Lock()
		if err != nil {
			return nil, err
		}
		p.slabs = append(p.slabs, slab)
		for rest := unsafe.Slice((*uint64)(slab.Host), slabWords); len(rest) >= p.words; rest = rest[p.words:] {
			p.spare = append(p.spare, rest[:p.words:p.words])
		}
	}
	last := len(p.spare) - 1
	block := p.spare[last]
	p.spare = p.spare[:last]
	return block, nil
}

// put takes a block back, unless it is nil.
func (p *stagingPool) put(block []uint64) {
	if block == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spare = append(p.spare, block)
}

// provide makes sure that the pool has a spare block.
func (p *stagingPool) provide() error {
	block, err := p.get()
	p.put(block)
	return err
}

func (p *stagingPool) close() {
	for _, slab := range p.slabs {
		free(slab)
	}
}
