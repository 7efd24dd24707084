package startup

import (
	"encoding/binary"
	"go/types"
	"maps"
	"math"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/gotype"
)

// Value is a Go value. A bool, an integer or a float is its bits in a uint64, to which a signed
// integer is extended. The others are a complex128, a string, a [Pointer] (also for a map), a
// [Slice], a *[Func], an *[Interface], a *[Memory] for an array or a struct, and a []Value for
// several results.
type Value any

// Pointer is a place in an object. The zero Pointer is nil.
type Pointer struct {
	Object *Object
	Offset int64
}

func (p Pointer) plus(n int64) Pointer { return Pointer{p.Object, p.Offset + n} }

// Slice is the value of a slice.
type Slice struct {
	Pointer
	Len, Cap int64
}

// Func is a function, with the values of its free variables.
type Func struct {
	Fn       *ssa.Function
	Bindings []Value
	Guard    *Guard // if sync.OnceFunc or its like made the function
}

// Interface is a value in an interface.
type Interface struct {
	Type  types.Type
	Value Value
}

// Memory is some values as Go lays them out.
type Memory struct {
	Data []byte
	// Refs has, by offset, each Pointer, string, *Func and *Interface that is not zero. Data has
	// zeros in their place, but holds the lengths of slices and strings.
	Refs map[int64]Value
}

// Object is a variable, or what one call of new or make returned.
type Object struct {
	Memory
	Type     types.Type  // of the whole, or of the elements of a slice
	Variable *ssa.Global // if the object is one
	Group    *Group      // whose steps made it

	entries  map[any]entry // of a map
	maker    *Guard        // or nil if the package's initialization made it
	guard    *Guard        // if the object has its contents only once that guard has been passed
	doubt    *Doubt
	linkable bool // it is a string that may still be as the linker set it
}

type entry struct {
	key, value Value
	serial     int
}

// wrap cuts the bits of an integer to its type, and extends them again.
func wrap(bits uint64, typ types.Type) uint64 {
	spare := 64 - 8*gotype.Sizes.Sizeof(typ)
	if gotype.Is(typ, types.IsInteger) && !gotype.Is(typ, types.IsUnsigned) {
		return uint64(int64(bits<<spare) >> spare)
	}
	return bits << spare >> spare
}

func floatOf(bits uint64, size int64) float64 {
	if size == 4 {
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

func floatBits(x float64, size int64) uint64 {
	if size == 4 {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(x)
}

func zero(typ types.Type) Value {
	return (&Memory{Data: make([]byte, gotype.Sizes.Sizeof(typ))}).Load(typ, 0)
}

func (m *Memory) bits(at, size int64) uint64 {
	if m.Refs[at&^7] != nil {
		fail("reads an address as a number")
	}
	var word [8]byte
	copy(word[:], m.Data[at:at+size])
	return binary.LittleEndian.Uint64(word[:])
}

func (m *Memory) setBits(at, size int64, bits uint64) {
	var word [8]byte
	binary.LittleEndian.PutUint64(word[:], bits)
	copy(m.Data[at:at+size], word[:])
	delete(m.Refs, at&^7)
}

func ref[T comparable](m *Memory, at int64) (v T) {
	if m.Refs[at] == nil && m.bits(at, 8) == 0 {
		return v
	}
	v, ok := m.Refs[at].(T)
	if !ok {
		fail("reads memory as another type than it has")
	}
	return v
}

func setRef[T comparable](m *Memory, at int64, v T) {
	var none T
	m.setBits(at, 8, 0)
	if v == none {
		return
	}
	if m.Refs == nil {
		m.Refs = make(map[int64]Value)
	}
	m.Refs[at] = v
}

// Load returns the value of a type at an offset.
func (m *Memory) Load(typ types.Type, at int64) Value {
	switch typ.Underlying().(type) {
	case *types.Array, *types.Struct:
		return m.cut(at, gotype.Sizes.Sizeof(typ))
	case *types.Slice:
		return Slice{ref[Pointer](m, at), int64(m.bits(at+8, 8)), int64(m.bits(at+16, 8))}
	case *types.Signature:
		return ref[*Func](m, at)
	case *types.Interface:
		return ref[*Interface](m, at)
	}
	size := gotype.Sizes.Sizeof(typ)
	switch {
	case gotype.Is(typ, types.IsString):
		return ref[string](m, at)[:m.bits(at+8, 8)]
	case gotype.Is(typ, types.IsComplex):
		half := size / 2
		return complex(floatOf(m.bits(at, half), half), floatOf(m.bits(at+half, half), half))
	case gotype.Is(typ, types.IsNumeric|types.IsBoolean):
		return wrap(m.bits(at, size), typ)
	}
	return ref[Pointer](m, at)
}

// Store lays out a value of a type at an offset.
func (m *Memory) Store(typ types.Type, at int64, v Value) {
	switch v := v.(type) {
	case uint64:
		m.setBits(at, gotype.Sizes.Sizeof(typ), v)
	case complex128:
		half := gotype.Sizes.Sizeof(typ) / 2
		m.setBits(at, half, floatBits(real(v), half))
		m.setBits(at+half, half, floatBits(imag(v), half))
	case string:
		setRef(m, at, v)
		m.setBits(at+8, 8, uint64(len(v)))
	case Slice:
		setRef(m, at, v.Pointer)
		m.setBits(at+8, 8, uint64(v.Len))
		m.setBits(at+16, 8, uint64(v.Cap))
	case Pointer:
		setRef(m, at, v)
	case *Func:
		setRef(m, at, v)
	case *Interface:
		setRef(m, at, v)
	case *Memory:
		m.paste(at, v)
	}
}

// cut returns a copy of a part of m.
func (m *Memory) cut(at, size int64) *Memory {
	part := &Memory{Data: slices.Clone(m.Data[at : at+size : len(m.Data)])}
	for i := int64(0); i < size && len(m.Refs) > 0; i += 8 {
		v := m.Refs[(at+i)&^7]
		if v != nil {
			setRef(part, i, v)
		}
	}
	return part
}

func (m *Memory) paste(at int64, part *Memory) {
	size := int64(len(part.Data))
	for i := int64(0); i < size && len(m.Refs) > 0; i += 8 {
		delete(m.Refs, (at+i)&^7)
	}
	copy(m.Data[at:at+size], part.Data)
	for offset, v := range part.Refs {
		setRef(m, at+offset, v)
	}
}

// Offsets returns the keys of m.Refs in order.
func (m *Memory) Offsets() []int64 { return slices.Sorted(maps.Keys(m.Refs)) }

// walk calls visit for v and for all that it leads to, once for each object and function. It does
// not go beyond a value for which visit returns false.
func walk(v Value, visit func(Value) bool) {
	seen := make(map[any]bool)
	for work := []Value{v}; len(work) > 0; work = work[1:] {
		v := work[0]
		switch v.(type) {
		case *Object, *Func:
			if seen[v] {
				continue
			}
			seen[v] = true
		}
		if visit(v) {
			work = appendParts(work, v)
		}
	}
}

func appendParts(list []Value, v Value) []Value {
	switch v := v.(type) {
	case []Value:
		return append(list, v...)
	case Slice:
		return append(list, v.Pointer)
	case Pointer:
		if v.Object != nil {
			return append(list, v.Object)
		}
	case *Func:
		if v != nil && v.Guard != nil && v.Guard.done {
			return append(list, v.Guard.Result)
		} else if v != nil {
			return append(list, v.Bindings...)
		}
	case *Interface:
		if v != nil {
			return append(list, v.Value)
		}
	case *Memory:
		for _, offset := range v.Offsets() {
			list = append(list, v.Refs[offset])
		}
	case *Object:
		for _, e := range slices.SortedFunc(maps.Values(v.entries), func(a, b entry) int { return a.serial - b.serial }) {
			list = append(list, e.key, e.value)
		}
		return append(list, &v.Memory)
	}
	return list
}
