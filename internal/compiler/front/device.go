package front

import (
	"go/types"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// deviceState is what a translator keeps for the functions of package kernel.
type deviceState struct {
	shared map[ssa.Instruction]*ir.Symbol
}

var (
	coordinates = map[string]ir.Coordinate{"Thread": ir.Thread, "Block": ir.BlockIndex, "BlockSize": ir.BlockSize, "GridSize": ir.GridSize}
	shuffles    = map[string]ir.ShuffleKind{"Shuffle": ir.ShuffleIndex, "ShuffleUp": ir.ShuffleUp, "ShuffleDown": ir.ShuffleDown, "ShuffleXor": ir.ShuffleXor}
	votes       = map[string]ir.VoteKind{"All": ir.VoteAll, "Any": ir.VoteAny, "Ballot": ir.VoteBallot}
	atomics     = map[string]ir.AtomicKind{
		"AtomicAdd": ir.AtomicAdd, "AtomicMin": ir.AtomicMinS, "AtomicMax": ir.AtomicMaxS,
		"AtomicAnd": ir.AtomicAnd, "AtomicOr": ir.AtomicOr, "AtomicXor": ir.AtomicXor, "AtomicSwap": ir.AtomicSwap,
		"AtomicCompareAndSwap": ir.AtomicCompareAndSwap, "AtomicLoad": ir.AtomicLoad, "AtomicStore": ir.AtomicStore,
	}
)

func (t *translator) coordinate(c ir.Coordinate) *ir.Value {
	place := t.atEntry(ir.Value{Op: ir.Place, Type: ir.I32, Aux: c})
	return t.atEntry(ir.Value{Op: ir.Zext, Type: ir.I64, Args: []*ir.Value{place}})
}

func (t *translator) deviceFunction(name string, c *ssa.Call, args []value) (value, bool) {
	if x, ok := coordinates[name]; ok {
		return scalar(t.coordinate(x), t.coordinate(x+1), t.coordinate(x+2)), true
	}
	if kind, ok := shuffles[name]; ok {
		return scalar(t.shuffle(kind, args[0].parts[0], t.With(ir.And, t.To(ir.I32, ir.Trunc, args[1].parts[0]), 31))), true
	}
	if kind, ok := votes[name]; ok {
		return scalar(t.Emit(ir.Value{Op: ir.Vote, Type: t.mem(c.Type()), Aux: kind, Args: args[0].parts})), true
	}
	if kind, ok := atomics[name]; ok {
		typ, operands := elem(c.Call.Args[0].Type()), []*ir.Value{t.deref(args[0])}
		if (kind == ir.AtomicMinS || kind == ir.AtomicMaxS) && is(typ, types.IsUnsigned) {
			kind++
		}
		for _, arg := range args[1:] {
			operands = append(operands, arg.parts[0])
		}
		return scalar(t.Emit(ir.Value{Op: ir.Atomic, Type: t.mem(typ), Mem: t.mem(typ), Aux: kind, Args: operands})), true
	}
	switch name {
	case "Lane":
		return scalar(t.coordinate(ir.Lane)), true
	case "Shared", "SharedUninitialized", "DynamicShared", "DynamicSharedUninitialized":
		typ, zeroed := elem(c.Type()), !strings.HasSuffix(name, "Uninitialized")
		t.requirePlain(typ, "shared memory cannot hold", "keep indices in place of pointers")
		if strings.HasPrefix(name, "Shared") {
			return pointer(t.sharedAt(c, sizes.Sizeof(typ), zeroed)), true
		}
		n := t.With(ir.DivU, t.coordinate(ir.DynamicBytes), sizes.Sizeof(typ))
		return scalar(t.sharedAt(nil, -1, zeroed), n, n), true
	case "Printf":
		if args[1].parts != nil && !args[1].parts[1].Is(0) {
			t.refuseType(types.NewInterfaceType(nil, nil))
		}
		t.printf(args[0], args[1].boxes)
		return value{}, true
	}
	return value{}, false
}

// sharedAt returns the address of the shared memory that a call declares. A nil call stands
// for the dynamic shared memory.
func (t *translator) sharedAt(call ssa.Instruction, size int64, zeroed bool) *ir.Value {
	if t.device.shared == nil {
		t.device.shared = make(map[ssa.Instruction]*ir.Symbol)
	}
	if t.device.shared[call] == nil {
		t.device.shared[call] = &ir.Symbol{Space: ir.Shared, Size: size, Align: ir.MaxAlign}
	}
	memory := t.device.shared[call]
	memory.Zeroed = memory.Zeroed || zeroed
	return t.address(memory)
}

// shuffle moves a number as words of 32 bits.
func (t *translator) shuffle(kind ir.ShuffleKind, x, lane *ir.Value) *ir.Value {
	switch x.Type {
	case ir.F32, ir.F64:
		return t.To(x.Type, ir.Bitcast, t.shuffle(kind, t.To(pick(x.Type == ir.F32, ir.I32, ir.I64), ir.Bitcast, x), lane))
	case ir.I64:
		half := func(shift int64) *ir.Value {
			moved := t.shuffle(kind, t.To(ir.I32, ir.Trunc, t.With(ir.ShrU, x, shift)), lane)
			return t.With(ir.Shl, t.To(ir.I64, ir.Zext, moved), shift)
		}
		return t.Do(ir.Or, half(0), half(32))
	}
	return t.Emit(ir.Value{Op: ir.Shuffle, Type: ir.I32, Aux: kind, Args: []*ir.Value{x, lane}})
}
