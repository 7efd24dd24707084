package machine

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gustgpu/gust/internal/format/ptx"
	"github.com/gustgpu/gust/internal/softgpu/shadow"
)

// Memory is the global address space that kernels run in.
type Memory interface {
	// Allocation returns the allocation that holds addr, or one without bytes. It
	// is called from many goroutines, which keep its answers until their launch ends.
	Allocation(addr uint64) Allocation
	// Nearest returns the allocation that addr is in or near, even one that was freed.
	Nearest(addr uint64) (Buffer, bool)
	// Image returns the texture or surface that a handle names, or nil. Callers also keep
	// these answers until their launch ends.
	Image(handle uint64) *Image
	// Malloc returns the address of a new allocation for a kernel, or zero. Free reports false
	// unless Malloc returned address, and it is still allocated. Blocks call both concurrently.
	Malloc(size uint64) uint64
	Free(address uint64) bool
}

// An Allocation is a range of addresses, and the memory behind it. Those of a [Memory] are
// global, and the machine makes its own for the other spaces.
type Allocation struct {
	// Base is below 2^56. For atomics to work, it must be aligned like &Data[0], modulo 8.
	Base uint64
	Data []byte
	// ReadOnly forbids kernels to write. Host says that the host can write the memory too.
	ReadOnly, Host bool
	// Shadow is what the checks use, or nil.
	Shadow *shadow.Memory

	// stride is the distance from Data to the next lane's own copy of it. It
	// is zero for all but local memory.
	stride uint64
}

func (r *Allocation) holds(address, size uint64) bool {
	length := uint64(len(r.Data))
	return size <= length && address-r.Base <= length-size
}

// An Instance is a [Program] whose variables have their places in a [Memory].
// It is safe for concurrent use.
type Instance struct {
	program   *Program
	memory    Memory
	addresses []uint64 // of program.globals
	constants []vector
	constBank []Allocation // the .const variables, by address in that space
}

// Link places the program's variables at the given addresses, one for each of
// [Program.Variables], and writes their initial values to mem.
func (p *Program) Link(mem Memory, addresses []uint64) (*Instance, error) {
	if len(addresses) != len(p.globals) {
		return nil, fmt.Errorf("link: %d addresses for %d variables", len(addresses), len(p.globals))
	}
	in := &Instance{program: p, memory: mem, addresses: slices.Clone(addresses), constants: make([]vector, len(p.constants))}
	for i, v := range p.globals {
		r := mem.Allocation(addresses[i])
		if !r.holds(addresses[i], uint64(v.Size)) || addresses[i]%uint64(v.Align) != 0 {
			return nil, fmt.Errorf("link: %s needs %d bytes aligned to %d, which %#x does not have", v.Name, v.Size, v.Align, addresses[i])
		}
		data := r.Data[addresses[i]-r.Base:][:v.Size]
		in.initialize(v, data)
		if v.Space == ptx.Const && v.Size > 0 {
			bank := Allocation{Base: uint64(v.offset), Data: data, ReadOnly: true}
			if r.Base == addresses[i] {
				bank.Shadow = r.Shadow
			}
			in.constBank = append(in.constBank, bank)
		}
	}
	for i, c := range p.constants {
		in.constants[i].fill(in.resolve(c))
	}
	return in, nil
}

func (in *Instance) initialize(v *variable, data []byte) {
	clear(data[copy(data, v.Init):])
	for i, r := range v.Relocations {
		var address [8]byte
		binary.LittleEndian.PutUint64(address[:], in.resolve(v.referents[i])>>r.Shift)
		copy(data[r.Offset:], address[:r.Size])
	}
}

// A constant is a value that is known once the program is linked.
type constant struct {
	value  uint64
	global *variable // if set, its address is added to value
}

func (in *Instance) resolve(c constant) uint64 {
	if c.global == nil {
		return c.value
	}
	return in.addresses[c.global.index] + c.value
}
