package main

import (
	"cmp"
	"text/template"
)

// libTemplate is the part of a package that does not come from its headers: the type Lib,
// the ways to call C that its methods use, and the type Error.
var libTemplate = template.Must(template.New("").Parse(`
// Lib is a loaded {{.Product}} library. It is safe for concurrent use. A function that
// the library lacks fails with an error that matches [errors.ErrUnsupported].
type Lib struct {
	*ffi.Table
	scope *ffi.Scope // nil unless calls need a current context{{if .Defers}}
	later *ffi.Deferred // nil unless calls are only described{{end}}
}
{{if .HasNew}}
// New binds a loaded library.
func New(library *ffi.Library) *Lib { return &Lib{Table: ffi.NewTable(library, symbols)} }
{{end}}{{if .Scoped}}
// In returns a view of l whose calls run within scope.
func (l *Lib) In(scope *ffi.Scope) *Lib { return &Lib{Table: l.Table, scope: scope} }
{{end}}{{if .Defers}}
// Into returns a view of l that makes no call, but describes the latest in later. Whoever
// makes that call gives its result to [Check].
func (l *Lib) Into(later *ffi.Deferred) *Lib { return &Lib{l.Table, l.scope, later} }

// Check returns the error for the result of a deferred call.
func Check(result uintptr) error { return check(0, Error(result)) }
{{end}}{{if .Uses.call}}
// call calls a function that returns a status.
func (l *Lib) call(s symbol, args ...ffi.Arg) error {
	fn, err := l.Need(int(s))
	if err != nil {
		return err
	}{{if .Defers}}
	if l.later != nil {
		l.later.Set(l.scope, fn, args)
		return nil
	}{{end}}
	return check(s, Error(ffi.Call(l.scope, fn, args...)))
}
{{end}}{{if .Uses.callGeneral}}
// callGeneral is call for a function that takes a float, a struct or a callback.
func (l *Lib) callGeneral(s symbol, values ...ffi.Value) error {
	fn, err := l.Need(int(s))
	if err != nil {
		return err
	}
	return check(s, Error(ffi.CallGeneral(l.scope, fn, values...)))
}
{{end}}{{if or .Uses.callInteger .Uses.callVoid .Uses.callText .Uses.callCreate}}
// callInteger calls a function that returns an integer or an address. It needs no context.
func (l *Lib) callInteger(s symbol, args ...ffi.Arg) (uintptr, error) {
	fn, err := l.Need(int(s))
	if err != nil {
		return 0, err
	}
	return ffi.Call(nil, fn, args...), nil
}
{{end}}{{if .Uses.callVoid}}
// callVoid calls a function that returns nothing.
func (l *Lib) callVoid(s symbol, args ...ffi.Arg) error {
	_, err := l.callInteger(s, args...)
	return err
}
{{end}}{{if .Uses.callText}}
// callText calls a function that returns a string.
func (l *Lib) callText(s symbol, args ...ffi.Arg) (string, error) {
	address, err := l.callInteger(s, args...)
	return ffi.GoString(ffi.Foreign[byte](address)), err
}
{{end}}{{if .Uses.callCreate}}
// callCreate calls a function that returns a handle, and has its status as the last parameter.
func (l *Lib) callCreate(s symbol, args ...ffi.Arg) (uintptr, error) {
	var status Error
	value, err := l.callInteger(s, append(args, ffi.Ptr(&status))...)
	if err != nil {
		return 0, err
	}
	return value, check(s, status)
}
{{end}}{{if .Status}}
func check(s symbol, status Error) error {
	if status == 0 {
		return nil
	}{{if .Polled}}
	if status == ErrNotReady { // Polling meets it all the time, and a constant does not allocate.
		return ErrNotReady
	}{{end}}
	return {{if .Wraps}}fmt.Errorf("%s: %w", symbols[s].Name, status){{else}}status{{end}}
}

// Error is a value of {{.Status}} other than success, which is a nil error.{{if .Wraps}}
// Calls wrap it in their function's name.{{end}}
type Error int32

// Error returns the C name.
func (e Error) Error() string {
	if name := e.name(); name != "" {
		return name
	}
	return fmt.Sprintf("{{.Product}} error {{.Verb}}", int32(e))
}
{{end}}`))

// writeLib writes libTemplate, unless the package has its own Lib.
func (g *generator) writeLib() {
	if g.seam {
		return
	}
	_, polled := g.declared["ErrNotReady"]
	err := libTemplate.Execute(&g.libFile, map[string]any{
		"Product": g.product, "Status": g.status, "Verb": cmp.Or(g.statusVerb, "%d"), "Uses": g.calls,
		"HasNew": !g.ownConstructor, "Scoped": g.scoped, "Defers": g.defers, "Wraps": g.wrapErrors, "Polled": polled,
	})
	if err != nil {
		g.errorf("%w", err)
	}
}
