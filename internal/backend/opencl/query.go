package opencl

import (
	"bytes"
	"strings"
	"unsafe"
)

// query is one of the clGet…Info functions, bound to its object.
type query func(name uint32, size uint64, value unsafe.Pointer) (uint64, error)

// about binds a clGet…Info function to its object.
func about[T any](get func(T, uint32, uint64, unsafe.Pointer) (uint64, error), object T) query {
	return func(name uint32, size uint64, value unsafe.Pointer) (uint64, error) {
		return get(object, name, size, value)
	}
}

// aboutPart is about for a function that also takes a device or a parameter's index.
func aboutPart[T, P any](get func(T, P, uint32, uint64, unsafe.Pointer) (uint64, error), object T, part P) query {
	return func(name uint32, size uint64, value unsafe.Pointer) (uint64, error) {
		return get(object, part, name, size, value)
	}
}

func ask[T any](q query, name uint32) (value T, err error) {
	_, err = q(name, uint64(unsafe.Sizeof(value)), unsafe.Pointer(&value))
	return value, err
}

func (q query) text(name uint32) (string, error) {
	size, err := q(name, 0, nil)
	if err != nil || size == 0 {
		return "", err
	}
	text := make([]byte, size)
	_, err = q(name, size, unsafe.Pointer(&text[0]))
	text, _, _ = bytes.Cut(text, []byte{0})
	return strings.TrimSpace(string(text)), err
}

// list calls a function that first counts its results and then returns them.
func list[T any](get func(room uint32, first *T) (uint32, error)) ([]T, error) {
	n, err := get(0, nil)
	if err != nil || n == 0 {
		return nil, err
	}
	all := make([]T, n)
	_, err = get(n, &all[0])
	return all, err
}
