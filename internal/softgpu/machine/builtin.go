package machine

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/gustgpu/gust/internal/format/ptx"
)

// A builtin is a function that the driver provides to any module that declares it.
type builtin struct {
	// result and params are its signature. The result is zero if there is none.
	result ptx.Type
	params []ptx.Type
	// call serves one lane, and may fault.
	call func(w *warp, lane int, args []uint64) uint64
}

var builtins = map[string]builtin{
	"vprintf":                 {ptx.B32, []ptx.Type{ptx.B64, ptx.B64}, callPrintf},
	"__assertfail":            {0, []ptx.Type{ptx.B64, ptx.B64, ptx.B32, ptx.B64, ptx.B64}, callAssertFail},
	"malloc":                  {ptx.B64, []ptx.Type{ptx.B64}, callMalloc},
	"free":                    {0, []ptx.Type{ptx.B64}, callFree},
	"cudaGraphSetConditional": {0, []ptx.Type{ptx.B64, ptx.B32}, callSetConditional},
}

func (d *decoder) emitBuiltin(b builtin, args, results ptx.List) {
	var prototype ptx.Prototype
	if b.result != 0 && len(results) > 0 {
		prototype.Results = []*ptx.Variable{{Name: "the result", Type: b.result, Size: b.result.Size()}}
	}
	for i, t := range b.params {
		prototype.Params = append(prototype.Params, &ptx.Variable{Name: fmt.Sprint("argument ", i+1), Type: t, Size: t.Size()})
	}
	site := d.callSite(&prototype, args, results)
	d.emit(func(w *warp, lanes mask) {
		w.block.probe.changed = true
		values := make([]uint64, len(site.args))
		for lane := range lanes.all() {
			for i, s := range site.args {
				values[i] = littleEndian(w.bytesOf(w.frame, s, lane))
			}
			result := b.call(w, lane, values)
			if w.active == 0 {
				return
			}
			for _, s := range site.results {
				copy(w.bytesOf(w.frame, s, lane), binary.LittleEndian.AppendUint64(nil, result))
			}
		}
	})
}

// bytesFrom returns the memory from a generic address to the end of its allocation.
// If that is less than size bytes, it faults and returns as many zeros.
func (w *warp) bytesFrom(lane int, address uint64, size int) []byte {
	r := w.allocationAt(ptx.Generic, address)
	if !r.holds(address, uint64(size)) {
		w.fail(IllegalAddress, lane, Access{Address: address, Size: size})
		return make([]byte, size)
	}
	if r.stride != 0 {
		return w.local.of(lane)[address-r.Base : len(r.Data)]
	}
	return r.Data[address-r.Base:]
}

// text returns the C string at a generic address, or its first limit bytes.
func (w *warp) text(lane int, address uint64, limit int) string {
	if address == 0 {
		return "(null)"
	}
	data := w.bytesFrom(lane, address, min(limit, 1))
	text, _, ended := bytes.Cut(data[:min(limit, len(data))], []byte{0})
	if !ended && len(text) < limit {
		w.fail(IllegalAddress, lane, Access{Address: address + uint64(len(text)), Size: 1})
	}
	return string(text)
}

func callAssertFail(w *warp, lane int, args []uint64) uint64 {
	condition, file, function := w.text(lane, args[0], maxText), w.text(lane, args[1], maxText), w.text(lane, args[3], maxText)
	w.failWith(Assertion, lane, Access{}, fmt.Sprintf("%s, in %s at %s:%d", condition, function, file, args[2]))
	return 0
}

func callMalloc(w *warp, _ int, args []uint64) uint64 { return w.block.memory.Malloc(args[0]) }

func callFree(w *warp, lane int, args []uint64) uint64 {
	if args[0] != 0 && !w.block.memory.Free(args[0]) {
		w.failWith(InvalidFree, lane, Access{}, fmt.Sprintf("%#x is not from malloc, or was freed before", args[0]))
	}
	w.block.allocations = allocationCache{}
	return 0
}

func callSetConditional(w *warp, lane int, args []uint64) uint64 {
	if w.block.SetCondition == nil || !w.block.SetCondition(args[0], uint32(args[1])) {
		w.fail(InvalidHandle, lane, Access{})
	}
	return 0
}
