package program

import (
	"encoding/binary"
	"hash"
	"hash/fnv"
	"reflect"
	"unsafe"
)

// DigestDepth is how many pointers and slices in a row a [Digest] follows.
const DigestDepth = 4

// Digest sums up a value, so that a launch can tell whether the host has the one that the compiler
// saw. Both add the same, in the order of memory: the bytes of each number and bool; the length and
// the bytes of a string; the length and the elements of a slice; and for a pointer, a length of 0
// or 1 and what it points to. Other kinds and blank fields add nothing.
type Digest struct{ hash hash.Hash64 }

// NewDigest returns the digest of nothing.
func NewDigest() Digest { return Digest{fnv.New64a()} }

// AddBytes adds the bytes of numbers or of a string.
func (d Digest) AddBytes(data []byte) {
	_, _ = d.hash.Write(data) // it cannot fail
}

// AddLength adds a length.
func (d Digest) AddLength(n int64) { d.AddBytes(binary.LittleEndian.AppendUint64(nil, uint64(n))) }

// Sum returns the digest, which is not 0.
func (d Digest) Sum() uint64 { return max(1, d.hash.Sum64()) }

// add adds count values of the host's, to which depth pointers have led.
func (d Digest) add(start unsafe.Pointer, t reflect.Type, count, depth int) {
	if t.Size() == 0 || depth > DigestDepth {
		return
	}
	if t.Kind() <= reflect.Complex128 {
		d.AddBytes(unsafe.Slice((*byte)(start), uintptr(count)*t.Size()))
		return
	}
	for i := range count {
		at := unsafe.Add(start, uintptr(i)*t.Size())
		switch t.Kind() {
		case reflect.String:
			text := *(*string)(at)
			d.AddLength(int64(len(text)))
			d.AddBytes([]byte(text))
		case reflect.Slice, reflect.Pointer:
			target, n := *(*unsafe.Pointer)(at), 0
			if t.Kind() == reflect.Slice {
				n = reflect.NewAt(t, at).Elem().Len()
			} else if target != nil {
				n = 1
			}
			d.AddLength(int64(n))
			d.add(target, t.Elem(), n, depth+1)
		case reflect.Array:
			d.add(at, t.Elem(), t.Len(), depth)
		case reflect.Struct:
			for field := range t.Fields() {
				if field.Name != "_" {
					d.add(unsafe.Add(at, field.Offset), field.Type, 1, depth)
				}
			}
		}
	}
}
