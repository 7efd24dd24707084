//go:build !gust_nogpu

package ffi

import "github.com/ebitengine/purego"

// Callback returns a C function that calls the Go function f, from any thread.
// A process can make only 2,000 and never frees one, so make one for each C
// signature and dispatch on the user-data argument.
func Callback[F any](f F) Func { return Func(purego.NewCallback(f)) }
