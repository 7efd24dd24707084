package ffi

import (
	"errors"
	"fmt"
	"sync/atomic"
)

// Symbol is a function that a library may export.
type Symbol struct {
	Name  string
	Since int // the version that introduced it, or 0 if that is unknown
}

// Table looks up a library's symbols, each on its first use. It is safe for
// concurrent use.
type Table struct {
	library   *Library
	symbols   []Symbol
	addresses []atomic.Uintptr
}

// NewTable returns a table of the symbols in library.
func NewTable(library *Library, symbols []Symbol) *Table {
	return &Table{library, symbols, make([]atomic.Uintptr, len(symbols))}
}

// Path returns the file that the library was loaded from.
func (t *Table) Path() string { return t.library.Path() }

// Func returns the function of the i'th symbol, or 0 if the library lacks it.
func (t *Table) Func(i int) Func {
	fn := t.Resolved(i)
	if fn == 0 {
		fn = t.library.Lookup(t.symbols[i].Name)
		t.addresses[i].Store(uintptr(fn))
	}
	return fn
}

// Need is Func with an error, which matches [errors.ErrUnsupported], in place of 0.
func (t *Table) Need(i int) (Func, error) {
	fn := t.Func(i)
	if fn != 0 {
		return fn, nil
	}
	return 0, fmt.Errorf("%s lacks %s: %w", t.Path(), t.symbols[i].Name, errors.ErrUnsupported)
}

// Missing returns the names of the symbols that the library lacks.
func (t *Table) Missing() (names []string) {
	for i, symbol := range t.symbols {
		if t.Func(i) == 0 {
			names = append(names, symbol.Name)
		}
	}
	return names
}

// Resolved is Func for a symbol that has been found before, and 0 otherwise. It
// is small enough to be inlined.
func (t *Table) Resolved(i int) Func { return Func(t.addresses[i].Load()) }
