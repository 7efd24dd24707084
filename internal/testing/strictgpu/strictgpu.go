// Package strictgpu runs a kernel as package portable has lowered it, on a device that promises no
// more than OpenCL does. It needs no vendor's compiler, and so takes milliseconds.
//
// It refuses what such a device leaves undefined: a barrier or an operation of a sub-group that only
// some threads reach, an access that is out of bounds or in the wrong address space, and a loop that
// waits for another thread of the block. Threads run one at a time, in a random order, and new memory holds noise.
package strictgpu

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/target/portable"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/program"
)

// Language leaves the device the least arithmetic that any language has.
var Language = &portable.Language{
	Name: "strictgpu", Flat: true,
	Has:  func(*portable.Device, *ir.Value) bool { return false },
	Emit: func(*portable.Device, *ir.Func, *program.Kernel) string { return "" },
}

// Launch is one of a kernel that takes some slices of words, and then an int.
type Launch struct {
	Func     *ir.Func
	SubGroup int
	Blocks   int
	Block    [3]int
	Shared   int
	Slices   [][]uint64
	N        int
}

// Result is what a launch has left in its report and its log.
type Result struct {
	Report  []uint64 // nil without a fault
	Records []uint64
}

const serial = 77

// device is the state of a launch.
type device struct {
	Launch
	random  *rand.Rand
	regions []region
	params  map[portable.Parameter]int64
	block   int
	symbols map[*ir.Symbol]int64 // the addresses of the block's shared memory
}

// A region is a piece of memory. Its index, plus 1, is the top of its addresses.
type region struct {
	space ir.Space
	bytes []byte
}

const regionShift = 32

// refusal is what the device panics with.
type refusal struct{ error }

func refuse(format string, args ...any) { panic(refusal{fmt.Errorf(format, args...)}) }

// Run runs a launch, or returns what the kernel did that it must not.
func Run(l Launch) (result Result, err error) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case refusal:
			err = p.error
		default:
			panic(p)
		}
	}()
	d := &device{Launch: l, random: rand.New(rand.NewPCG(1, 2)), params: make(map[portable.Parameter]int64)}
	report, log := make([]uint64, program.WordLog), []uint64(nil)
	if slices.Contains(portable.Parameters(l.Func), portable.Parameter{Role: portable.Log}) {
		log = make([]uint64, program.WordRecords+program.LogWords)
	}
	d.setParameters(report, log)
	for d.block = range l.Blocks {
		d.runBlock()
	}
	if report[program.WordState] == serial {
		result.Report = report
	}
	if log != nil {
		result.Records = log[program.WordRecords:][:min(log[program.WordCursor], program.LogWords)]
	}
	return result, nil
}

func (d *device) setParameters(report, log []uint64) {
	words := []uint64{0}
	for _, slice := range d.Slices {
		d.params[portable.Parameter{Role: portable.Buffer, Index: len(words)}] = d.add(ir.Global, memory.Bytes(slice))
		words = append(words, 0, uint64(len(slice)))
	}
	words = append(words, uint64(d.N))
	for i, word := range words {
		d.params[portable.Parameter{Role: portable.Word, Index: i}] = int64(word)
	}
	for role, value := range map[portable.Role]int64{
		portable.Serial: serial, portable.DynamicBytes: int64(d.Shared), portable.BlockSize: int64(d.Block[0] | d.Block[1]<<16 | d.Block[2]<<32),
		portable.Arguments: d.add(ir.Global, memory.Bytes(words)), portable.Tables: d.add(ir.Global, d.Func.Tables),
		portable.Report: d.add(ir.Global, memory.Bytes(report)), portable.Log: d.add(ir.Global, memory.Bytes(log)),
	} {
		d.params[portable.Parameter{Role: role}] = value
	}
}

// add returns the address of new memory.
func (d *device) add(space ir.Space, bytes []byte) int64 {
	d.regions = append(d.regions, region{space, bytes})
	return int64(len(d.regions)) << regionShift
}

// addressOf returns the address of a symbol among some, which it adds if need be.
func (d *device) addressOf(s *ir.Symbol, among map[*ir.Symbol]int64) int64 {
	if among[s] == 0 {
		size := s.Size
		if size < 0 {
			size = int64(d.Shared)
		}
		noise := make([]byte, size)
		for i := range noise {
			noise[i] = byte(d.random.Uint32())
		}
		among[s] = d.add(s.Space, noise)
	}
	return among[s]
}

// at returns the bytes that v accesses at an address.
func (d *device) at(v *ir.Value, address int64) []byte {
	index, offset, size := uint64(address)>>regionShift-1, address&(1<<regionShift-1), v.Mem.Size()
	if index >= uint64(len(d.regions)) || offset+size > int64(len(d.regions[index].bytes)) || offset%size != 0 || d.regions[index].space != v.Args[0].Space {
		refuse("a %v of %d bytes at %#x is out of place", v.Op, size, address)
	}
	return d.regions[index].bytes[offset:][:size]
}

func load(mem ir.Type, bytes []byte) int64 {
	bits, _ := (&ir.Symbol{Data: bytes}).Read(mem, 0)
	return bits
}

func store(bytes []byte, bits int64) {
	var word [8]byte
	binary.LittleEndian.PutUint64(word[:], uint64(bits))
	copy(bytes, word[:])
}

func (d *device) runBlock() {
	d.symbols = make(map[*ir.Symbol]int64)
	threads := make([]*thread, d.Block[0]*d.Block[1]*d.Block[2])
	for i := range threads {
		threads[i] = newThread(d, i)
	}
	groups := slices.Collect(slices.Chunk(threads, max(1, d.SubGroup)))
	for {
		for _, i := range d.random.Perm(len(groups)) {
			for d.runTogether(groups[i]) {
			}
		}
		if together(threads) == nil {
			return
		}
	}
}

// together returns the operation that some threads have come to, or nil if they have ended.
func together(threads []*thread) *ir.Value {
	for _, t := range threads {
		if t.meeting != threads[0].meeting {
			refuse("threads %d and %d have parted at a convergent operation", threads[0].rank, t.rank)
		}
	}
	return threads[0].meeting
}

// runTogether runs a sub-group to its next convergent operation, and does that unless it is a barrier.
func (d *device) runTogether(group []*thread) (goesOn bool) {
	for _, i := range d.random.Perm(len(group)) {
		group[i].run()
	}
	v := together(group)
	if v == nil || v.Op == ir.Barrier {
		return false
	}
	if d.SubGroup == 0 {
		refuse("the device has no sub-groups for a %v", v.Op)
	}
	if v.Op == ir.WarpBarrier {
		return true
	}
	var votes uint64
	for i, t := range group {
		votes |= uint64(t.get(v.Args[0])&1) << i
	}
	for i, t := range group {
		first := i &^ (portable.WarpSize - 1)
		switch {
		case v.Op == ir.Vote && v.Aux == ir.VoteAny:
			t.set(v, int64(min(votes, 1)))
		case v.Op == ir.Vote:
			t.set(v, int64(votes>>first))
		case uint64(t.get(v.Args[1])) >= portable.WarpSize:
			refuse("a shuffle reads lane %d", t.get(v.Args[1]))
		case first+int(t.get(v.Args[1])) < len(group):
			t.set(v, group[first+int(t.get(v.Args[1]))].get(v.Args[0]))
		default:
			t.set(v, d.random.Int64())
		}
	}
	return true
}
