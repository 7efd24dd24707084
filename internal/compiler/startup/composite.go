package startup

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"
	"unicode/utf8"

	"golang.org/x/tools/go/ssa"

	"github.com/gustgpu/gust/internal/compiler/gotype"
)

func inRange(ok bool) {
	if !ok {
		fail("panics with an index or a length out of range")
	}
}

func notNil(v Value) Pointer {
	p := v.(Pointer)
	if p.Object == nil {
		fail("panics with a nil pointer")
	}
	return p
}

func fieldOffset(x *ssa.FieldAddr) int64 {
	return gotype.Offsets(gotype.Elem(x.X.Type()).Underlying().(*types.Struct))[x.Field]
}

// sliceOf returns a slice, or all of the array that a pointer points to.
func sliceOf(v Value, typ types.Type) Slice {
	if s, ok := v.(Slice); ok {
		return s
	}
	n := gotype.Elem(typ).Underlying().(*types.Array).Len()
	return Slice{notNil(v), n, n}
}

// element returns an element of an array or a string.
func element(v Value, typ types.Type, i int64) Value {
	if s, ok := v.(string); ok {
		inRange(0 <= i && i < int64(len(s)))
		return uint64(s[i])
	}
	array := typ.Underlying().(*types.Array)
	inRange(0 <= i && i < array.Len())
	return v.(*Memory).Load(array.Elem(), i*gotype.Sizes.Sizeof(array.Elem()))
}

func (m *machine) slice(f *frame, x *ssa.Slice) Value {
	whole, low := m.get(f, x.X), m.index(f, x.Low, 0)
	if s, ok := whole.(string); ok {
		high := m.index(f, x.High, int64(len(s)))
		inRange(0 <= low && low <= high && high <= int64(len(s)))
		return s[low:high]
	}
	s := sliceOf(whole, x.X.Type())
	high, most := m.index(f, x.High, s.Len), m.index(f, x.Max, s.Cap)
	inRange(0 <= low && low <= high && high <= most && most <= s.Cap)
	return Slice{s.plus(low * gotype.Sizes.Sizeof(gotype.Elem(x.Type()))), high - low, most - low}
}

// contents returns a copy of the elements of a slice or a string, and their number.
func (m *machine) contents(v Value, size int64) (*Memory, int64) {
	if s, ok := v.(string); ok {
		m.spend(int64(len(s)) / 16)
		return &Memory{Data: []byte(s)}, int64(len(s))
	}
	s := v.(Slice)
	if s.Len == 0 {
		return new(Memory), 0
	}
	m.spend(s.Len * size / 16)
	return m.readable(s.Pointer).cut(s.Offset, s.Len*size), s.Len
}

func (m *machine) paste(to Pointer, part *Memory) {
	if len(part.Data) > 0 {
		m.writable(to).paste(to.Offset, part)
	}
}

// newSlice returns a slice of n elements that are in a Memory.
func (m *machine) newSlice(typ types.Type, elements *Memory, n int64) Slice {
	s := Slice{m.allocate(typ, n), n, n}
	m.paste(s.Pointer, elements)
	return s
}

func assert(x *ssa.TypeAssert, boxed *Interface) Value {
	var result Value
	wanted, isInterface := x.AssertedType.Underlying().(*types.Interface)
	switch {
	case boxed == nil:
	case isInterface && types.Implements(boxed.Type, wanted):
		result = boxed
	case types.Identical(boxed.Type, x.AssertedType):
		result = boxed.Value
	}
	switch {
	case x.CommaOk && result == nil:
		return []Value{zero(x.AssertedType), truth(false)}
	case x.CommaOk:
		return []Value{result, truth(true)}
	case result == nil:
		fail("panics in a type assertion")
	}
	return result
}

// pair is two keys as one.
type pair struct{ first, second any }

// keyOf returns a value that compares, under ==, as v does.
func (m *machine) keyOf(typ types.Type, v Value) (key any) {
	m.spend(1)
	switch u := typ.Underlying().(type) {
	case *types.Array:
		for i := range u.Len() {
			key = pair{m.keyOf(u.Elem(), element(v, typ, i)), key}
		}
		return key
	case *types.Struct:
		for i, offset := range gotype.Offsets(u) {
			field := u.Field(i)
			if field.Name() != "_" {
				key = pair{m.keyOf(field.Type(), v.(*Memory).Load(field.Type(), offset)), key}
			}
		}
		return key
	case *types.Interface:
		boxed := v.(*Interface)
		if boxed == nil {
			return nil
		}
		if !types.Comparable(boxed.Type) {
			fail("compares a %v, which may panic", boxed.Type)
		}
		if m.types.At(boxed.Type) == nil {
			m.types.Set(boxed.Type, m.types.Len())
		}
		return pair{m.types.At(boxed.Type), m.keyOf(boxed.Type, boxed.Value)}
	}
	if gotype.Is(typ, types.IsFloat) {
		return floatOf(v.(uint64), gotype.Sizes.Sizeof(typ))
	}
	return v
}

func (m *machine) entriesOf(p Pointer) map[any]entry {
	if p.Object == nil {
		return nil
	}
	return m.readable(p).entries
}

func (m *machine) lookup(x *ssa.Lookup, p Pointer, key Value) Value {
	e, found := m.entriesOf(p)[m.keyOf(x.Index.Type(), key)]
	if !found {
		e.value = zero(gotype.Elem(x.X.Type()))
	}
	if x.CommaOk {
		return []Value{e.value, truth(found)}
	}
	return e.value
}

// iterator is the state of a loop over a string.
type iterator struct {
	text string
	at   int
}

func iterate(v Value) *iterator {
	text, ok := v.(string)
	if !ok {
		fail("ranges over a map, whose order differs from run to run")
	}
	return &iterator{text: text}
}

func (it *iterator) next() Value {
	r, size := utf8.DecodeRuneInString(it.text[it.at:])
	it.at += size
	return []Value{truth(size > 0), uint64(it.at - size), uint64(r)}
}

func (m *machine) append(s Slice, more Value, typ types.Type) Slice {
	size := gotype.Sizes.Sizeof(typ)
	added, n := m.contents(more, size)
	if s.Len+n > s.Cap {
		old, _ := m.contents(s, size)
		s.Cap = max(2*s.Cap, s.Len+n)
		s.Pointer = m.allocate(typ, s.Cap)
		m.paste(s.Pointer, old)
	}
	m.paste(s.plus(s.Len*size), added)
	s.Len += n
	return s
}

func (m *machine) length(v Value, typ types.Type) int64 {
	switch u := typ.Underlying().(type) {
	case *types.Array:
		return u.Len()
	case *types.Pointer:
		return m.length(nil, u.Elem())
	case *types.Map:
		return int64(len(m.entriesOf(v.(Pointer))))
	case *types.Slice:
		return v.(Slice).Len
	}
	return int64(len(v.(string)))
}

func (m *machine) builtin(name string, c *ssa.CallCommon, args []Value) Value {
	if name == "recover" {
		return (*Interface)(nil)
	} else if len(args) == 0 {
		fail("calls %s", name)
	}
	typ := c.Args[0].Type()
	s, isSlice := args[0].(Slice)
	switch name {
	case "len", "cap":
		if isSlice && name == "cap" {
			return uint64(s.Cap)
		}
		return uint64(m.length(args[0], typ))
	case "append":
		return m.append(s, args[1], gotype.Elem(typ))
	case "copy":
		size := gotype.Sizes.Sizeof(gotype.Elem(typ))
		source, n := m.contents(prefix(args[1], s.Len), size)
		m.paste(s.Pointer, source)
		return uint64(n)
	case "clear":
		if isSlice {
			m.paste(s.Pointer, &m.allocate(gotype.Elem(typ), s.Len).Object.Memory)
		} else if args[0] != (Pointer{}) {
			clear(m.writable(args[0].(Pointer)).entries)
		}
	case "delete":
		if args[0] != (Pointer{}) {
			delete(m.writable(args[0].(Pointer)).entries, m.keyOf(c.Args[1].Type(), args[1]))
		}
	case "min", "max":
		return m.extreme(name == "min", typ, args)
	case "real":
		return floatBits(real(args[0].(complex128)), gotype.Sizes.Sizeof(typ)/2)
	case "imag":
		return floatBits(imag(args[0].(complex128)), gotype.Sizes.Sizeof(typ)/2)
	case "complex":
		return complex(floatOf(args[0].(uint64), gotype.Sizes.Sizeof(typ)), floatOf(args[1].(uint64), gotype.Sizes.Sizeof(typ)))
	case "ssa:wrapnilchk":
		return notNil(args[0])
	case "Sizeof":
		return uint64(gotype.Sizes.Sizeof(typ))
	case "SliceData":
		return s.Pointer
	case "String":
		n := int64(args[1].(uint64))
		text, _ := m.contents(Slice{args[0].(Pointer), n, n}, 1)
		return string(text.Data)
	case "print", "println":
	default:
		panic(failure(fmt.Sprint("calls ", name)))
	}
	return nil
}

// prefix returns at most n elements of a slice or a string.
func prefix(v Value, n int64) Value {
	if s, ok := v.(Slice); ok {
		s.Len = min(s.Len, n)
		return s
	}
	text := v.(string)
	return text[:min(int64(len(text)), n)]
}

// extreme is Go's min or max.
func (m *machine) extreme(least bool, typ types.Type, args []Value) Value {
	if gotype.Is(typ, types.IsFloat) {
		var floats []float64
		for _, arg := range args {
			floats = append(floats, floatOf(arg.(uint64), gotype.Sizes.Sizeof(typ)))
		}
		if least {
			return floatBits(slices.Min(floats), gotype.Sizes.Sizeof(typ))
		}
		return floatBits(slices.Max(floats), gotype.Sizes.Sizeof(typ))
	}
	best := args[0]
	for _, arg := range args[1:] {
		if m.binary(token.LSS, typ, typ, arg, best) == truth(least) {
			best = arg
		}
	}
	return best
}
