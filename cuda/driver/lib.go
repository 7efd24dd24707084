package driver

import (
	"fmt"
	"runtime"
	"sync"

	"github.com/gustgpu/gust/internal/native/ffi"
	"github.com/gustgpu/gust/internal/native/seam"
)

// Lib is a CUDA driver, perhaps bound to a context by [Lib.In]. It is safe for
// concurrent use, and is never unloaded.
type Lib struct {
	// Either table or impl is set.
	table *ffi.Table
	impl  any // see package seam

	context  Context
	scope    *ffi.Scope // makes context current in C
	scopeErr error      // why context cannot be made current
}

func init() {
	seam.NewLib = func(impl any) any { return &Lib{impl: impl} }
	seam.ImplOf = func(lib any) any { return lib.(*Lib).impl }
	seam.ScopeOf = func(lib any) *ffi.Scope { return lib.(*Lib).scope }
	seam.LaunchFuncsOf = func(lib any) (launch, record ffi.Func) {
		table := lib.(*Lib).table
		if table == nil {
			return 0, 0
		}
		return table.Func(int(symLaunchKernelEx)), table.Func(int(symEventRecord))
	}
}

// Load returns the system's driver. It searches only once in a process, and does
// not call [Lib.Init].
func Load() (*Lib, error) { return load() }

var load = sync.OnceValues(func() (*Lib, error) {
	names := []string{"libcuda.so.1", "libcuda.so"}
	if runtime.GOOS == "windows" {
		names = []string{"nvcuda.dll"}
	}
	return newLib(ffi.Find(names, symbols[symInit].Name))
})

// LoadFile returns the driver in a given file. It does not call [Lib.Init].
func LoadFile(path string) (*Lib, error) {
	return newLib(ffi.Open(path, symbols[symInit].Name))
}

func newLib(library *ffi.Library, err error) (*Lib, error) {
	if err != nil {
		return nil, fmt.Errorf("load the CUDA driver: %w", err)
	}
	return &Lib{table: ffi.NewTable(library, symbols)}, nil
}

// Path returns the file that the driver was loaded from, or "" for one that is
// implemented in Go.
func (l *Lib) Path() string {
	if l.table == nil {
		return ""
	}
	return l.table.Path()
}

// In returns a view of the driver whose calls run with cu current, on whichever
// thread they happen. Another context that was current there is put back
// afterwards; on a thread that had none, cu stays. In(0) returns a view that
// leaves threads as they are.
//
// Keep the view for as long as the context, rather than make one for each call.
func (l *Lib) In(cu Context) *Lib {
	view := &Lib{table: l.table, impl: l.impl, context: cu}
	if cu == 0 || l.table == nil {
		return view
	}
	need := func(s symbol) ffi.Func {
		fn := l.table.Func(int(s))
		if fn == 0 {
			view.scopeErr = l.missing(s)
		}
		return fn
	}
	view.scope = &ffi.Scope{
		Context: uintptr(cu),
		Get:     need(symCtxGetCurrent),
		Set:     need(symCtxSetCurrent),
		Push:    need(symCtxPushCurrent),
		Pop:     need(symCtxPopCurrent),
	}
	return view
}

func (l *Lib) call(s symbol, args ...ffi.Arg) error {
	var fn ffi.Func
	if l.table != nil && l.scopeErr == nil {
		fn = l.table.Resolved(int(s))
	}
	if fn == 0 {
		var err error
		if fn, err = l.resolve(s); err != nil {
			return err
		}
	}
	var f ffi.Frame
	f.Scope, f.Func, f.Args = l.scope, fn, args
	return statusError(f.Call())
}

func (l *Lib) callGeneral(s symbol, values ...ffi.Value) error {
	fn, err := l.resolve(s)
	if err != nil {
		return err
	}
	return statusError(ffi.CallGeneral(l.scope, fn, values...))
}

func (l *Lib) resolve(s symbol) (ffi.Func, error) {
	if l.table != nil {
		fn := l.table.Func(int(s))
		if fn != 0 {
			return fn, l.scopeErr
		}
	}
	return 0, l.missing(s)
}

func (l *Lib) missing(s symbol) error {
	return &MissingError{Symbol: symbols[s].Name, Since: symbols[s].Since, inGo: l.table == nil}
}
