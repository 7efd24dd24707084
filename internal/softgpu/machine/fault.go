package machine

import (
	"fmt"
	"strings"

	"github.com/gustgpu/gust/internal/ptx"
)

// A FaultKind says what a thread did wrong.
type FaultKind uint8

// The kinds of fault.
const (
	// IllegalAddress is an access outside every allocation, or a write to
	// memory that kernels can only read.
	IllegalAddress FaultKind = iota + 1
	// MisalignedAddress is an access at an address that is no multiple of its size.
	MisalignedAddress
	// Trap is the trap instruction.
	Trap
	// StackOverflow is a call that takes a thread beyond [MaxStack].
	StackOverflow
	// InvalidTarget is an indirect branch past the end of its list, or an
	// indirect call of something other than a function with the right prototype.
	InvalidTarget
	// InvalidBarrier is a barrier's number or thread count out of range.
	InvalidBarrier
	// Deadlock is a block whose threads all wait at barriers or warp-wide
	// instructions that can never complete. A GPU would hang.
	Deadlock
	// InvalidHandle is a texture, a surface or a graph's condition that does not
	// exist.
	InvalidHandle
	// OutsideSurface is an access beyond the edge of a surface, with .trap.
	OutsideSurface
	// Assertion is an assert that failed.
	Assertion
	// InvalidFree is a free of something that malloc did not return.
	InvalidFree
)

func (k FaultKind) String() string {
	return [...]string{
		IllegalAddress:    "illegal address",
		MisalignedAddress: "misaligned address",
		Trap:              "trap",
		StackOverflow:     "stack overflow",
		InvalidTarget:     "invalid branch or call target",
		InvalidBarrier:    "invalid barrier",
		Deadlock:          "deadlock",
		InvalidHandle:     "invalid handle",
		OutsideSurface:    "access outside a surface",
		Assertion:         "failed assertion",
		InvalidFree:       "invalid free",
	}[k]
}

// A Fault is the error of a launch in which a thread could not go on.
type Fault struct { //nolint:errname // a fault is what GPUs call it
	Kind          FaultKind
	Kernel        string
	Block, Thread Dim
	// Line is the instruction's line in the PTX.
	Line int
	// File and FileLine are its place in the source, if the PTX records that.
	File     string
	FileLine int
	// Access is that of an IllegalAddress or a MisalignedAddress.
	Access Access
	// Detail says what else is known.
	Detail string
}

// An Access is one thread's read or write of memory.
type Access struct {
	Space   ptx.Space
	Address uint64
	Size    int
	Write   bool
}

func (a Access) String() string {
	verb := "read"
	if a.Write {
		verb = "write"
	}
	return fmt.Sprintf("%d-byte %s at %v address %#x", a.Size, verb, a.Space, a.Address)
}

func (f *Fault) Error() string {
	var s strings.Builder
	fmt.Fprintf(&s, "%v in kernel %s, block %v, thread %v, PTX line %d", f.Kind, f.Kernel, f.Block, f.Thread, f.Line)
	if f.File != "" {
		fmt.Fprintf(&s, " (%s:%d)", f.File, f.FileLine)
	}
	if f.Access.Size > 0 {
		fmt.Fprintf(&s, ": %v", f.Access)
	}
	if f.Detail != "" {
		fmt.Fprintf(&s, ": %s", f.Detail)
	}
	return s.String()
}

// fail stops the launch with a fault of one lane, in the step that the warp
// started last.
func (w *warp) fail(kind FaultKind, lane int, access Access) { w.failWith(kind, lane, access, "") }

func (w *warp) failWith(kind FaultKind, lane int, access Access, detail string) {
	g, at := w.block.grid, &w.frame.function.code[w.pc-1]
	g.fault.CompareAndSwap(nil, &Fault{
		Kind:     kind,
		Kernel:   g.kernel.Name,
		Block:    w.block.index,
		Thread:   g.Block.index(uint64(w.index*warpSize + lane)),
		Line:     at.line,
		File:     g.instance.program.files[at.source.File],
		FileLine: at.source.Line,
		Access:   access,
		Detail:   detail,
	})
	w.active, w.paused = 0, true
}
