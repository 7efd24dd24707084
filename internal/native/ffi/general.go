package ffi

import (
	"math"
	"runtime"
	"unsafe"
)

// Value is an argument of [CallGeneral]: an [Arg], a float or a struct.
type Value interface{ place(*placement) }

// Float32 passes a float.
func Float32(v float32) Value { return floatBits(math.Float32bits(v)) }

// Float64 passes a double.
func Float64(v float64) Value { return floatBits(math.Float64bits(v)) }

// Struct passes v by value. T must hold no Go pointers and need at most 8-byte
// alignment, and it must hold no floats unless it is larger than 32 bytes.
func Struct[T any](v T) Value {
	size := unsafe.Sizeof(v)
	words := make([]uintptr, (size+7)/8)
	*(*T)(unsafe.Pointer(&words[0])) = v
	return structWords{words, size}
}

// CallGeneral is [Call] for any signature. It allocates, and everything that it
// is given moves to the heap, so fn may call back into Go on the same thread.
func CallGeneral(scope *Scope, fn Func, values ...Value) uintptr {
	words, floats := place(hostABI(), values)
	if len(words) > maxWords {
		panic("ffi: too many arguments")
	}
	return callGeneral(scope, fn, words, floats)
}

// abi is a C calling convention, as far as argument placement goes.
type abi int

const (
	sysV  abi = iota // amd64 outside Windows
	aapcs            // arm64
	win64            // amd64 on Windows
)

func hostABI() abi {
	switch {
	case runtime.GOARCH == "arm64":
		return aapcs
	case runtime.GOOS == "windows":
		return win64
	}
	return sysV
}

// registers returns the number of integer argument registers.
func (a abi) registers() int { return [...]int{sysV: 6, aapcs: 8, win64: 4}[a] }

// floatRegisters holds the bits of the floating-point argument registers.
type floatRegisters [8]uint64

type placement struct {
	abi         abi
	regs, stack []Arg
	floats      []uint64
}

// place returns the integer registers followed by the stack slots, and the
// float registers if any are used. Every stack argument takes whole 8-byte
// slots. Apple's arm64 packs adjacent narrow arguments, which no bound function has.
func place(a abi, values []Value) ([]Arg, *floatRegisters) {
	p := placement{abi: a}
	for _, v := range values {
		v.place(&p)
	}
	if len(p.stack) > 0 {
		p.fillRegisters()
	}
	var floats *floatRegisters
	if len(p.floats) > 0 {
		floats = new(floatRegisters)
		copy(floats[:], p.floats)
	}
	return append(p.regs, p.stack...), floats
}

func (p *placement) fillRegisters() {
	p.regs = append(p.regs, make([]Arg, p.abi.registers()-len(p.regs))...)
}

func (a Arg) place(p *placement) {
	if len(p.regs) < p.abi.registers() {
		p.regs = append(p.regs, a)
	} else {
		p.stack = append(p.stack, a)
	}
}

type floatBits uint64

func (f floatBits) place(p *placement) {
	switch {
	case p.abi == win64:
		// Go's runtime loads the first four words into both register files.
		Int(f).place(p)
	case len(p.floats) < len(floatRegisters{}):
		p.floats = append(p.floats, uint64(f))
	default:
		p.stack = append(p.stack, Int(f))
	}
}

type structWords struct {
	words []uintptr
	size  uintptr
}

func (s structWords) place(p *placement) {
	small := s.size <= 16
	if p.abi == win64 {
		small = s.size <= 8 && s.size&(s.size-1) == 0
	}
	if !small && p.abi != sysV {
		Ptr(&s.words[0]).place(p)
		return
	}
	to := &p.stack
	if small && len(p.regs)+len(s.words) <= p.abi.registers() {
		to = &p.regs
	} else if p.abi == aapcs {
		p.fillRegisters()
	}
	for _, w := range s.words {
		*to = append(*to, Int(w))
	}
}
