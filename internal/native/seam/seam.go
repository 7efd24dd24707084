// Package seam lets a Go implementation stand in for the CUDA driver, without
// package driver exporting a way to do so.
//
// An implementation has a method for each function that it supports, with the
// name and signature of driver.Lib's, but for an extra first parameter: the
// context that the Lib is bound to, or 0.
//
//	func (d *device) EventCreate(cu driver.Context, flags uint32) (driver.Event, error)
//
// Any other function fails with a *driver.MissingError, and so does one whose
// signature is wrong. Embedding an implementation in another overrides some of
// its methods, which is how tests inject faults.
//
// The pointers given to LaunchKernel, LaunchKernelEx and
// LaunchCooperativeKernel may point into the caller's stack, so that launching
// does not allocate. The method must copy what they point to, and must neither
// store them nor pass them to another goroutine.
package seam

import "github.com/gustgpu/gust/internal/native/ffi"

// NewLib returns a *driver.Lib whose calls go to impl. Package driver sets it,
// and imports this package, which therefore cannot name that type.
var NewLib func(impl any) any

// ImplOf is the reverse of NewLib, and returns nil for a real driver. Package driver sets it.
var ImplOf func(lib any) any

// ScopeOf returns the scope of a *driver.Lib, with which calls of other libraries make
// its context current. Package driver sets it.
var ScopeOf func(lib any) *ffi.Scope

// LaunchFuncsOf returns cuLaunchKernelEx and cuEventRecord of a *driver.Lib, or zeros if that
// is implemented in Go. Package driver sets it.
var LaunchFuncsOf func(lib any) (launch, record ffi.Func)
