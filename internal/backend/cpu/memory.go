package cpu

import (
	"errors"
	"slices"
	"sync"
	"unsafe"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/interval"
)

// regionKind says where a region came from, as a fault names it.
type regionKind string

const (
	bufferMemory   regionKind = "device memory"
	managedMemory  regionKind = "managed memory"
	pinnedMemory   regionKind = "pinned memory"
	wrappedMemory  regionKind = "wrapped memory"
	imageMemory    regionKind = "image memory"
	variableMemory regionKind = "module variable"
	heapMemory     regionKind = "heap memory"
	reportMemory   regionKind = "report memory"
)

// region is memory that kernels can reach.
type region struct {
	data   []byte
	kind   regionKind
	budget *budget // nil for wrapped memory
}

func (r *region) pointer() unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(r.data)) }

func (r *region) start() uint64 { return uint64(uintptr(r.pointer())) }

func (r *region) end() uint64 { return r.start() + uint64(len(r.data)) }

// pointerTo returns the memory at an address. It must be foreign, or in a region that is not freed.
func pointerTo(address uint64) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&address)) }

// addressSpace finds regions by address. It also keeps them from the collector, which cannot see
// that an operation has their addresses.
type addressSpace struct {
	mu      sync.RWMutex
	regions interval.Map[*region]
	wrapped []*region // these may overlap others
}

// allocate adds a region of zeroed memory, which is not empty.
func (s *addressSpace) allocate(from *budget, kind regionKind, size, align int) (*region, error) {
	data, err := from.allocate(size, max(align, alignment))
	if err != nil {
		return nil, err
	}
	return s.add(&region{data, kind, from}), nil
}

func (s *addressSpace) add(r *region) *region {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.kind == wrappedMemory {
		s.wrapped = append(s.wrapped, r)
	} else {
		s.regions.Cut(r.start(), r.end(), nil) // it overlaps no other, so nothing is cloned
		s.regions.First(r.start()).Value = r
	}
	return r
}

// free removes a region, and reports whether it was still there.
func (s *addressSpace) free(r *region) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.wrapped, r); i >= 0 {
		s.wrapped = slices.Delete(s.wrapped, i, i+1)
		return true
	}
	span := s.regions.First(r.start())
	if span == nil || span.Value != r {
		return false
	}
	s.regions.Delete(span)
	if r.budget != nil {
		r.budget.refund(len(r.data))
	}
	return true
}

func (s *addressSpace) freeAll() {
	for span := s.regions.First(0); span != nil; span = s.regions.First(0) {
		s.free(span.Value)
	}
}

// find returns the region that holds the byte at an address, or nil.
func (s *addressSpace) find(address uint64) *region {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if span := s.regions.First(address); span != nil && span.Start <= address {
		return span.Value
	}
	for _, r := range s.wrapped {
		if r.start() <= address && address < r.end() {
			return r
		}
	}
	return nil
}

// holds reports whether size bytes at an address lie in one region. An empty range may be at its end.
func (s *addressSpace) holds(address uint64, size int) bool {
	r := s.find(address)
	if r == nil && size == 0 {
		r = s.find(address - 1)
	}
	return r != nil && uint64(size) <= r.end()-address
}

func (d *device) allocationOf(r *region) backend.Allocation {
	return backend.Allocation{Address: r.start(), Host: r.pointer(), Free: func() { d.memory.free(r) }}
}

func (d *device) Alloc(kind backend.MemoryKind, size int) (backend.Allocation, error) {
	named := bufferMemory
	if kind != backend.OnDevice {
		named = managedMemory
	}
	r, err := d.memory.allocate(hostBudget(), named, size, alignment)
	if err != nil {
		return backend.Allocation{}, err
	}
	a := d.allocationOf(r)
	if kind == backend.OnDevice {
		a.Host = nil
	}
	return a, nil
}

func (d *device) Pin(pages []byte) (backend.Allocation, error) {
	if err := hostBudget().take(int64(len(pages))); err != nil { // in time, as nothing has touched the pages
		return backend.Allocation{}, err
	}
	return d.allocationOf(d.memory.add(&region{pages, pinnedMemory, hostBudget()})), nil
}

func (d *device) WrapMemory(handle uintptr, size int, owned bool) (backend.Allocation, error) {
	if owned {
		return backend.Allocation{}, failure.Newf(errors.ErrUnsupported, "the CPU does not know how to free foreign memory; use ReleasedBy or Borrowed")
	}
	data := unsafe.Slice((*byte)(pointerTo(uint64(handle))), size)
	return d.allocationOf(d.memory.add(&region{data: data, kind: wrappedMemory})), nil
}

func (d *device) mapReports(words int) ([]uint64, uint64, error) {
	r, err := d.reports.allocate(hostBudget(), reportMemory, 8*words, alignment)
	if err != nil {
		return nil, 0, err
	}
	return unsafe.Slice((*uint64)(r.pointer()), words), r.start(), nil
}
