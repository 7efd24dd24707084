//go:build linux && !(cgo && cudart)

package main

import (
	"errors"

	"github.com/ebitengine/purego"
)

const linked = false

func open(args []string) (lib library, err error) {
	if len(args) != 1 {
		return lib, errors.New("name the library's file, or build with -tags cudart")
	}
	file, err := purego.Dlopen(args[0], purego.RTLD_NOW)
	if err == nil {
		purego.RegisterLibFunc(&lib.produce, file, "library_produce")
		purego.RegisterLibFunc(&lib.copy, file, "library_copy")
	}
	return lib, err
}
