package compiler

import (
	"cmp"
	"go/types"
	"os"
	"path/filepath"

	"golang.org/x/tools/go/packages"

	"github.com/gustgpu/gust/internal/compiler/gotype"
	"github.com/gustgpu/gust/internal/compiler/startup"
	"github.com/gustgpu/gust/internal/core/source"
)

// A kernel also becomes stale through code that is added, while all that it reaches stays as it is. The
// methods in this file record how much of such code there is now.

// oftenRedeclared are the built-in functions that came late to Go, of which packages have their own.
var oftenRedeclared = []string{"min", "max", "clear"}

// limitBuiltins notes that a package does not hide the built-in functions that a declaration calls.
func (w *walk) limitBuiltins(p *packages.Package, d *declaration) {
	for _, used := range d.uses {
		if used.Pkg() == nil && isLocal(p) {
			w.limit(p, used.Name())
		}
	}
}

// limitWrites notes how many places may change a variable that has its value from build time.
// A compared one is also checked at the first launch, so that only plain assignments are worth an error.
func (w *walk) limitWrites(v *types.Var, compared bool) {
	p := w.homes[v.Pkg()]
	if p == nil || !isLocal(p) || w.isStandard(p) {
		return
	}
	w.limit(p, source.Assigned+v.Name())
	if compared {
		return
	}
	w.limit(p, source.Addressed+v.Name())
	if startup.Reaches(v.Type(), isReference) {
		w.limit(p, source.Copied+v.Name())
	}
}

func isReference(t types.Type) bool {
	switch t.Underlying().(type) {
	case *types.Slice, *types.Pointer:
		return true
	}
	return false
}

// limitMethods notes the methods whose addition to a type would change the kernel: those that would
// hide a promoted one, and those that a type assertion asks for. The latter are the abstract methods among
// the objects that the front end reached.
func (w *walk) limitMethods(reached []types.Object) {
	var typeNames []*types.TypeName
	var methods []*types.Func
	asserted := make(map[*types.Func]bool)
	for _, object := range reached {
		if fn, ok := object.(*types.Func); ok && fn.Signature().Recv() != nil {
			methods, asserted[fn] = append(methods, fn), types.IsInterface(fn.Signature().Recv().Type())
		}
	}
	for u := range w.seen {
		if name, ok := u.object.(*types.TypeName); ok && !name.IsAlias() && !types.IsInterface(name.Type()) {
			typeNames = append(typeNames, name)
		} else if fn, ok := u.object.(*types.Func); ok && fn.Signature().Recv() != nil {
			methods = append(methods, fn)
		}
	}
	for _, name := range typeNames {
		p := w.homes[name.Pkg()]
		if w.isStandard(p) || w.index.find(p, name) == nil {
			continue
		}
		for _, method := range methods {
			if asserted[method] || gotype.Embeds(name.Type()) {
				w.limitMethod(p, name, method, asserted[method])
			}
		}
	}
}

func (w *walk) limitMethod(p *packages.Package, name *types.TypeName, method *types.Func, asserted bool) {
	found, path, _ := types.LookupFieldOrMethod(name.Type(), true, method.Pkg(), method.Name())
	switch {
	case len(path) > 1 || found == nil && asserted:
		w.limit(p, name.Name()+"."+method.Name())
	case asserted:
		w.visit(originOf(found), false) // its signature decides the assertion
	}
}

// limit records how many entries a name has in the digests of a package's files, whatever their constraints.
func (w *walk) limit(p *packages.Package, name string) {
	entries, err := os.ReadDir(p.Dir)
	w.err = cmp.Or(w.err, err)
	count := 0
	for _, entry := range entries {
		if !source.Counts(entry.Name(), w.tests && p.Dir == w.root.Dir) {
			continue
		}
		if file, err := w.file(filepath.Join(p.Dir, entry.Name())); err == nil { // no build has a file that cannot be parsed
			count += len(file.digests[name])
		}
	}
	w.found[source.Declaration{Package: p.PkgPath, Name: name, Digest: uint64(count)}] = true
}
