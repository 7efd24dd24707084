package cpukernel

import (
	"encoding/binary"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/target"
	"github.com/gustgpu/gust/internal/core/program"
)

// tables is a kernel's constant memory. It holds a copy of the host's variables, as a GPU's does.
type tables struct {
	memory    []byte
	addresses []uint64 // by the number of a symbol
}

func placeTables(f *ir.Func, snapshot *program.Snapshot) (*tables, error) {
	places, err := target.HostTables(f, snapshot)
	if err != nil {
		return nil, err
	}
	var work []*ir.Symbol
	for _, s := range f.Declared {
		if s.Space == ir.Table && s.Variable == 0 {
			places[s] = ir.Ref{To: s}
		}
		if places[s].To != nil {
			work = append(work, places[s].To)
		}
	}
	starts, size := make(map[*ir.Symbol]int), 0
	for ; len(work) > 0; work = work[1:] {
		s := work[0]
		if _, placed := starts[s]; placed {
			continue
		}
		starts[s] = size
		size += roundUp(len(s.Data) + 1) // the end of one is not the start of the next
		for _, ref := range s.Refs {
			work = append(work, resolve(places, ref).To)
		}
	}

	t := &tables{memory: aligned(size), addresses: make([]uint64, len(f.Declared))}
	address := func(ref ir.Ref) uint64 { return addressOf(t.memory) + uint64(starts[ref.To]) + uint64(ref.Addend) }
	for s, start := range starts {
		copy(t.memory[start:], s.Data)
		for _, ref := range s.Refs {
			binary.LittleEndian.PutUint64(t.memory[start+int(ref.Offset):], address(resolve(places, ref)))
		}
	}
	for i, s := range f.Declared {
		if s.Space == ir.Table {
			t.addresses[i] = address(places[s])
		}
	}
	return t, nil
}

// resolve follows a reference to a variable into the table that holds its value.
func resolve(places map[*ir.Symbol]ir.Ref, ref ir.Ref) ir.Ref {
	if ref.To.Variable == 0 {
		return ref
	}
	return ir.Ref{To: places[ref.To].To, Addend: places[ref.To].Addend + ref.Addend}
}
