package ffi

import (
	"cmp"
	"errors"
	"fmt"
)

var errStatic = errors.New("the program was built with the tag gust_nogpu, and so loads no library")

// Library is a loaded shared library. It is never unloaded: vendor runtimes
// start threads and register handlers that would outlive their code.
type Library struct {
	handle uintptr
	path   string
}

// Open loads a library by path, or by bare name through the system's loader.
// The library must export symbol, unless that is empty.
func Open(name, symbol string) (*Library, error) {
	handle, err := open(name)
	if err != nil {
		return nil, err
	}
	l := &Library{handle: handle, path: name}
	if symbol == "" {
		return l, nil
	}
	fn := l.Lookup(symbol)
	if fn == 0 {
		return nil, fmt.Errorf("%s does not export %s", name, symbol)
	}
	l.path = cmp.Or(pathOf(handle, fn), name)
	return l, nil
}

// Path returns the file that the library was loaded from.
func (l *Library) Path() string { return l.path }

// Lookup returns the exported function of that name, or 0.
func (l *Library) Lookup(name string) Func {
	address, err := lookup(l.handle, name)
	if err != nil {
		return 0
	}
	return Func(address)
}
