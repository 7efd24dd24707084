package compiler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/types"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/gustgpu/gust/internal/compiler/front"
)

// Build returns the generated files of the packages that patterns name from dir, and of their
// tests. It changes nothing. If tags is nil, the build tags are those of GOFLAGS.
func Build(ctx context.Context, dir string, tags []string, patterns ...string) ([]File, error) {
	l, err := newLoader(ctx, dir, tags)
	if err != nil {
		return nil, err
	}
	// Type-checking all that a package imports is slow, so first see which need it.
	listed, err := l.list(ctx, true, patterns...)
	if err != nil {
		return nil, err
	}
	if len(listed) == 0 {
		return nil, fmt.Errorf("no package matches %s", strings.Join(patterns, " "))
	}
	b := &builder{loader: l, folders: map[string]*folder{}, named: map[string]*folder{}, reach: newReach(l.platform, l.tags), linknames: linknames{}}
	if err := b.survey(listed); err != nil {
		return nil, err
	}
	if err := b.build(ctx); err != nil {
		return nil, err
	}
	var files []File
	for _, dir := range slices.Sorted(maps.Keys(b.named)) {
		more, err := b.named[dir].files()
		if err != nil {
			return nil, err
		}
		files = append(files, more...)
	}
	slices.SortFunc(files, func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
	return files, nil
}

// A builder is the state of one [Build].
type builder struct {
	*loader
	folders map[string]*folder // those that may have kernels, by path
	named   map[string]*folder // those that the patterns name
	needed  []string           // the packages that may have kernels or instances
	tests   bool               // some tests may
	reach   *reach

	drafts    map[*packages.Package][]*draft
	instances map[string][]instance // of each package without its tests
	linknames linknames
}

// survey finds the packages that need compiling, and prepares the loader for them.
func (b *builder) survey(listed []*packages.Package) error {
	variants := make(map[string][]*packages.Package)
	for _, p := range listed {
		switch {
		case len(p.GoFiles) == 0 && len(p.Errors) > 0:
			return errors.New(p.Errors[0].Msg)
		case p.PkgPath == "command-line-arguments":
			return errors.New("gust build takes packages, not files; give the folder")
		}
		if _, ok := ownUnit(p); ok {
			variants[p.Dir] = append(variants[p.Dir], p)
		}
	}
	b.withhold(listed)
	instantiates := make(map[*packages.Package]bool)
	for p := range packages.Postorder(listed) {
		f, err := b.folderOf(p, variants[p.Dir])
		if err != nil {
			return err
		}
		instantiates[p] = f != nil && f.generic
		for _, imported := range p.Imports {
			instantiates[p] = instantiates[p] || instantiates[imported]
		}
		if u, ok := ownUnit(p); ok && variants[p.Dir] != nil {
			b.named[p.Dir] = f
			if f.directives[u] || instantiates[p] {
				b.needed, b.tests = append(b.needed, cmp.Or(p.ForTest, p.PkgPath)), b.tests || u != plainUnit
			}
		}
	}
	return nil
}

// folderOf reads the folder of a package once, or returns nil if it can have no kernels that matter.
// It is given the package's variants if the patterns name it.
func (b *builder) folderOf(p *packages.Package, named []*packages.Package) (*folder, error) {
	if f := b.folders[p.Dir]; f != nil || p.Dir == "" || named == nil && !isLocal(p) && !slices.ContainsFunc(p.GoFiles, isGenerated) {
		return f, nil
	}
	variants := named
	if named == nil {
		variants = []*packages.Package{p}
	}
	f, err := readFolder(variants)
	if err != nil {
		return nil, err
	}
	b.folders[p.Dir] = f
	for path, text := range f.existing {
		if named != nil && !wroteIt(text) {
			return nil, fmt.Errorf("%s has a name that gust build uses, and gust build did not write it; rename it", path)
		}
	}
	if p.Module == nil || isLocal(p) { // the module cache takes no overlay
		b.replaceGenerated(f)
	}
	return f, nil
}

const hiddenFile = "//go:build ignore\n\npackage hidden\n"

// replaceGenerated hides a folder's generated files from the go command, which would otherwise insist on the
// package name and the imports that they had when they were written. In their place it shows files that only
// import package launch, as the declarations of the calls will.
func (b *builder) replaceGenerated(f *folder) {
	for path := range f.existing {
		b.overlay[path] = []byte(hiddenFile)
	}
	for u, name := range f.kernels {
		b.overlay[filepath.Join(f.dir, group{unit: u}.fileName(true))] = fmt.Appendf(nil, "package %s\n\nimport _ %q\n", name, launchPath)
	}
}

// build compiles the packages that need it, and leaves the results with their folders.
func (b *builder) build(ctx context.Context) error {
	if b.needed == nil {
		return nil
	}
	loaded, err := b.load(ctx, front.LoadMode, b.tests, slices.Compact(slices.Sorted(slices.Values(b.needed)))...)
	if err != nil {
		return err
	}
	b.drafts, b.instances = declareCalls(loaded), make(map[string][]instance)
	var errs []error
	for u := plainUnit; u <= externalUnit; u++ {
		for _, p := range loaded {
			if own, ok := ownUnit(p); ok && own == u {
				errs = append(errs, b.buildUnit(p, u))
			}
		}
		// The tests of a package would repeat its errors.
		if err := errors.Join(errs...); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) buildUnit(p *packages.Package, u unit) error {
	groups, err := groupsOf(p)
	if err = cmp.Or(err, syntaxError(p)); err != nil {
		return err
	}
	var errs []error
	// A file names no type of an instance, so instances need no constraint.
	for _, d := range withUnconstrained(b.drafts[p], p, u) {
		kernels, err := kernelsIn(p, groups[d.group])
		if err == nil && (kernels != nil || d.group.condition == "" && front.CanInstantiate(p)) {
			err = b.buildGroup(p, d, kernels)
		}
		errs = append(errs, err)
		delete(groups, d.group)
	}
	for g, files := range groups { // these have no kernels, unless a directive is misspelled
		if _, err := kernelsIn(p, files); g.unit == u {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (b *builder) buildGroup(p *packages.Package, d *draft, kernels []*types.Func) error {
	source, err := front.NewSource(p)
	if err != nil {
		return err
	}
	var instances []instance
	if d.group.condition == "" {
		if instances, err = b.newInstances(source, p, d.group.unit); err != nil {
			return err
		}
	}
	if kernels == nil && instances == nil {
		return nil
	}
	compiled, err := compileWith(source, kernels, instances)
	if err = cmp.Or(err, d.err); err != nil {
		return err
	}
	compiled.Package = p.PkgPath
	if err := b.reach.describe(p, source, compiled, instances, d.group.unit != plainUnit); err != nil {
		return err
	}
	for _, v := range compiled.variables {
		if source.Nameable(v) {
			continue
		}
		if err := b.linknames.declare(d, v); err != nil {
			return err
		}
	}
	content, err := d.file(compiled)
	b.named[p.Dir].built[d.group] = File{Content: content, Program: compiled.Program}
	return err
}

// newInstances returns the instances that belong in the file of a unit.
func (b *builder) newInstances(source *front.Source, p *packages.Package, u unit) ([]instance, error) {
	instances, err := instancesOf(source, p)
	if u == plainUnit {
		b.instances[p.PkgPath] = instances
		return instances, err
	}
	var added []instance
	for _, i := range instances {
		if !slices.ContainsFunc(b.instances[p.PkgPath], func(plain instance) bool { return plain.key == i.key }) {
			added = append(added, i)
		}
	}
	return added, err
}
