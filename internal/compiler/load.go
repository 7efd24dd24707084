package compiler

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/gustgpu/gust/internal/compiler/front"
	"github.com/gustgpu/gust/internal/compiler/startup"
	"github.com/gustgpu/gust/internal/core/source"
)

// fallbackTags make libraries choose Go in place of their assembly.
var fallbackTags = []string{"purego", "noasm"}

// A loader runs the go command.
type loader struct {
	dir      string
	tags     []string // the user's
	platform []string // the tags that hold without being given
	env      []string // beyond that of the process
	overlay  map[string][]byte
}

// newLoader returns a loader for some build tags. If there are none, it takes those of GOFLAGS.
func newLoader(ctx context.Context, dir string, tags []string) (*loader, error) {
	command := exec.CommandContext(ctx, "go", "env", "-json", "GOOS", "GOARCH", "GOFLAGS", "CGO_ENABLED")
	var complaint bytes.Buffer
	command.Dir, command.Stderr = dir, &complaint
	text, err := command.Output()
	var env struct {
		GOOS, GOARCH, GOFLAGS string
		Cgo                   string `json:"CGO_ENABLED"`
	}
	if err == nil {
		err = json.Unmarshal(text, &env)
	}
	if err != nil {
		return nil, fmt.Errorf("go env: %w\n%s", err, &complaint)
	}
	l := &loader{dir: dir, tags: tags, overlay: make(map[string][]byte)}
	for flag := range strings.FieldsSeq(env.GOFLAGS) {
		if list, ok := strings.CutPrefix(strings.TrimLeft(flag, "-"), "tags="); ok && tags == nil {
			l.tags = strings.Split(list, ",")
		}
	}
	// A device has words of 64 bits in little-endian order, and so has any host that can run a kernel.
	if env.GOARCH == "wasm" || env.GOOS == "aix" {
		env.GOOS = "linux"
	}
	if !slices.Contains([]string{"amd64", "arm64", "loong64", "ppc64le", "riscv64"}, env.GOARCH) {
		env.GOARCH = "amd64"
	}
	l.env = []string{"GOOS=" + env.GOOS, "GOARCH=" + env.GOARCH}
	l.platform = slices.Concat(source.SystemTags(env.GOOS), []string{env.GOARCH, "gc"}, build.Default.ReleaseTags)
	if env.Cgo == "1" {
		l.platform = append(l.platform, "cgo")
	}
	return l, nil
}

// list returns packages and all that they import, with their files as go build would choose them.
func (l *loader) list(ctx context.Context, tests bool, patterns ...string) ([]*packages.Package, error) {
	const mode = packages.NeedName | packages.NeedFiles | packages.NeedModule | packages.NeedImports | packages.NeedDeps
	return packages.Load(l.config(ctx, mode, tests, l.tags), patterns...)
}

// load returns packages as the front end takes them, with the fallbacks of assembly.
func (l *loader) load(ctx context.Context, mode packages.LoadMode, tests bool, patterns ...string) ([]*packages.Package, error) {
	return packages.Load(l.config(ctx, mode, tests, slices.Concat(l.tags, fallbackTags)), patterns...)
}

func (l *loader) config(ctx context.Context, mode packages.LoadMode, tests bool, tags []string) *packages.Config {
	return &packages.Config{
		Context: ctx, Dir: l.dir, Env: append(os.Environ(), l.env...), BuildFlags: []string{"-tags=" + strings.Join(tags, ",")},
		Mode: mode | packages.NeedForTest, Tests: tests, Overlay: l.overlay,
		ParseFile: func(fset *token.FileSet, path string, text []byte) (*ast.File, error) {
			mode := parser.ParseComments | parser.SkipObjectResolution
			if isGenerated(path) { // a stale generated file may no longer compile
				mode = parser.PackageClauseOnly
			}
			return parser.ParseFile(fset, path, text, mode)
		},
	}
}

// isLocal reports whether a package is the user's to edit.
func isLocal(p *packages.Package) bool {
	return p.Module != nil && (p.Module.Main || p.Module.Replace != nil && p.Module.Replace.Version == "")
}

// takesFallbacks reports whether a package's files are chosen with the fallback tags. In the user's own
// package they can stand for assembly only if it has some.
func takesFallbacks(p *packages.Package) bool { return !isLocal(p) || startup.HasAssembly(p) }

// withhold keeps the fallback tags from the packages that do not take them. The go command has one set
// of tags for all packages, so it is shown files in which those tags are spelled in capitals.
func (l *loader) withhold(listed []*packages.Package) {
	for p := range packages.Postorder(listed) {
		if takesFallbacks(p) {
			continue
		}
		for _, path := range slices.Concat(p.GoFiles, p.IgnoredFiles) {
			text, _ := os.ReadFile(path) // loading reports a file that cannot be read or parsed
			if !fallbackTag.Match(text) {
				continue
			}
			if h, err := headerOf(path, text); err == nil && h.line != nil {
				line := text[h.line[0]:h.line[1]]
				copy(line, fallbackTag.ReplaceAllFunc(line, l.disguise))
				l.overlay[path] = text
			}
		}
	}
}

var fallbackTag = regexp.MustCompile(`\b(?:` + strings.Join(fallbackTags, "|") + `)\b`)

func (l *loader) disguise(tag []byte) []byte {
	if slices.Contains(l.tags, string(tag)) {
		return tag
	}
	return bytes.ToUpper(tag)
}

// syntaxError returns p's first parse error. Without it, p would seem to have no kernels.
func syntaxError(p *packages.Package) error {
	i := slices.IndexFunc(p.Errors, func(e packages.Error) bool { return e.Kind == packages.ParseError })
	if i >= 0 {
		return p.Errors[i]
	}
	return nil
}

// packageOf loads the package that a file is in, or else the file by itself.
func packageOf(ctx context.Context, path string) (*packages.Package, error) {
	dir := filepath.Dir(path)
	attempts := [][2]string{{dir, "file=" + path}, {dir, path}}
	// Outside a module that requires gust, package kernel is that of gust's own source.
	if _, self, _, ok := runtime.Caller(0); ok && filepath.IsAbs(self) {
		attempts = append(attempts, [2]string{filepath.Dir(self), path})
	}
	var first error
	for _, attempt := range attempts {
		p, err := loadOne(ctx, attempt[0], attempt[1])
		if err == nil && p != nil {
			return p, nil
		}
		first = cmp.Or(first, err, fmt.Errorf("%s is not a Go file of a package", path))
	}
	return nil, first
}

// loadOne returns the one package that a pattern names, or nil.
func loadOne(ctx context.Context, dir, pattern string) (*packages.Package, error) {
	l, err := newLoader(ctx, dir, nil)
	if err != nil {
		return nil, err
	}
	listed, err := l.list(ctx, false, pattern)
	if err != nil || len(listed) != 1 || len(listed[0].GoFiles) == 0 {
		return nil, err
	}
	for p := range packages.Postorder(listed) {
		if len(p.Errors) > 0 {
			return nil, p.Errors[0]
		}
	}
	l.withhold(listed)
	loaded, err := l.load(ctx, front.LoadMode, false, pattern)
	if err != nil || len(loaded) != 1 {
		return nil, err
	}
	return loaded[0], nil
}
