package portable

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/gustgpu/gust/internal/compiler/ir"
)

// Role says what a launch passes for a [Parameter].
type Role uint8

// The roles. The first four are integers of 64 bits, and the others global pointers.
const (
	// Word is the word Index of the arguments, as package program lays them out.
	Word Role = iota
	// Serial is a number of 32 bits that differs from the state in the report.
	Serial
	// DynamicBytes is the size of the launch's dynamic shared memory.
	DynamicBytes
	// BlockSize has the three sizes of a block that is launched flat, in 16 bits each.
	BlockSize
	// Buffer is any address in the allocation of the buffer whose address is the word Index of the
	// arguments, or nil. The launch replaces that word with the buffer's distance from there.
	Buffer
	// Arguments is device memory that holds the words of the arguments.
	Arguments
	// Tables is device memory that holds the function's Tables.
	Tables
	// Report is device memory for the words of a report of package program, before its WordLog. The
	// first thread to fault sets the low half of the state to the Serial, and writes the number of its
	// site among the kernel's in the place of the key, with the operands and the place.
	Report
	// Log is device memory for the words of a log of package program. Its cursor is the low half of
	// its word. A record starts with the number of its site among the kernel's, plus 1. A record
	// that does not fit still moves the cursor, and writes 0 to its first word if that is in the log.
	Log
)

// Parameter is a parameter of a kernel in the emitted code.
type Parameter struct {
	Role  Role
	Index int
}

const roleShift = 16

// ParameterOf returns the parameter whose value v is. Its operation must be Param.
func ParameterOf(v *ir.Value) Parameter {
	return Parameter{Role(v.Aux >> roleShift), int(v.Aux & (1<<roleShift - 1))}
}

// Type returns I64 or Ptr.
func (p Parameter) Type() ir.Type {
	if p.Role >= Buffer {
		return ir.Ptr
	}
	return ir.I64
}

func (b *builder) parameter(p Parameter) *ir.Value {
	return b.Emit(ir.Value{Op: ir.Param, Type: p.Type(), Aux: int64(p.Role)<<roleShift | int64(p.Index)})
}

// Parameters returns the parameters of a lowered kernel, in order. There is always at least one.
// In OpenCL C and SPIR-V, a pointer to the dynamic shared memory follows them if the kernel uses that.
func Parameters(f *ir.Func) (all []Parameter) {
	for v := range f.All {
		if v.Op == ir.Param {
			all = append(all, ParameterOf(v))
		}
	}
	if all == nil {
		return []Parameter{{Role: Serial}} // NVIDIA's OpenCL cannot describe a kernel without any
	}
	slices.SortFunc(all, func(a, b Parameter) int { return cmp.Or(cmp.Compare(a.Role, b.Role), a.Index-b.Index) })
	return slices.Compact(all)
}

// String returns the parameter's name in the emitted code.
func (p Parameter) String() string {
	name := [...]string{"word", "serial", "dynamic_bytes", "block_size", "buffer", "arguments", "tables", "report", "records"}[p.Role]
	if p.Role == Word || p.Role == Buffer {
		return name + strconv.Itoa(p.Index)
	}
	return name
}
