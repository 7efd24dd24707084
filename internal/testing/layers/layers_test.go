package layers

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

const (
	module      = "github.com/gustgpu/gust"
	page        = "ARCHITECTURE.md"
	maxInternal = 14
	scheduler   = "internal/schedule"
)

var (
	layerHeading = regexp.MustCompile(`^### Layer \d+: (.+)`)
	quoted       = regexp.MustCompile("`([^`]+)`")
	vendor       = regexp.MustCompile(`^(cuda|internal/(cudacore|softgpu|native/.*|backend/.*))(/|$)`)
)

// layer is a section of the page. The deeper a layer, the lower it lies.
type layer struct {
	name  string
	depth int
}

// readLayers returns the layer of each folder in the first column of a layer's table.
func readLayers(text string) map[string]layer {
	layers := make(map[string]layer)
	var current layer
	for line := range strings.Lines(text) {
		if match := layerHeading.FindStringSubmatch(line); match != nil {
			current = layer{strings.TrimSpace(match[1]), current.depth + 1}
		} else if strings.HasPrefix(line, "#") {
			current.name = ""
		} else if current.name != "" && strings.HasPrefix(line, "|") {
			for _, match := range quoted.FindAllStringSubmatch(strings.Split(line, "|")[1], -1) {
				layers[match[1]] = current
			}
		}
	}
	return layers
}

// readImports returns each folder that has Go files, with the folders that it imports on any
// platform. Tests may import anything, so their imports are left out.
func readImports(tree fs.FS) (map[string][]string, error) {
	imports := make(map[string][]string)
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case path.Ext(name) != ".go":
			return nil
		}
		folder := path.Dir(name)
		imported := imports[folder]
		if !strings.HasSuffix(name, "_test.go") {
			more, err := importsOf(tree, name)
			if err != nil {
				return err
			}
			imported = append(imported, more...)
		}
		slices.Sort(imported)
		imports[folder] = slices.Compact(imported)
		return nil
	})
	return imports, err
}

func importsOf(tree fs.FS, name string) (folders []string, err error) {
	source, err := fs.ReadFile(tree, name)
	if err != nil {
		return nil, err
	}
	file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
	if err != nil {
		return nil, err
	}
	for _, spec := range file.Imports {
		if rest, ok := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`)+"/", module+"/"); ok {
			folders = append(folders, path.Clean(rest))
		}
	}
	return folders, nil
}

// check returns what is wrong with a tree.
func check(t *testing.T, tree fs.FS) (faults []string) {
	t.Helper()
	text, err := fs.ReadFile(tree, page)
	if err != nil {
		t.Fatal(err)
	}
	imports, err := readImports(tree)
	if err != nil {
		t.Fatal(err)
	}
	layers := readLayers(string(text))
	fault := func(format string, args ...any) { faults = append(faults, fmt.Sprintf(format, args...)) }

	internal := make(map[string]bool)
	for _, folder := range slices.Sorted(maps.Keys(imports)) {
		if parts := strings.Split(folder, "/"); parts[0] == "internal" && len(parts) > 1 {
			internal[parts[1]] = true
		}
		own, named := layers[folder]
		if !named {
			fault("%s is in no layer of %s", folder, page)
			continue
		}
		for _, imported := range imports[folder] {
			if other, named := layers[imported]; named && other.depth < own.depth {
				fault("%s (%s) imports %s (%s), which lies above it", folder, own.name, imported, other.name)
			}
		}
	}
	if len(internal) > maxInternal {
		fault("internal has %d folders, and may have %d", len(internal), maxInternal)
	}
	for _, folder := range slices.Sorted(maps.Keys(layers)) {
		if _, err := fs.Stat(tree, folder); err != nil {
			fault("%s names %s, which does not exist", page, folder)
		}
	}
	return append(faults, vendorImports(imports)...)
}

// vendorImports describes the imports that lead from the scheduler to a vendor's package.
func vendorImports(imports map[string][]string) (faults []string) {
	reached := []string{scheduler}
	for i := 0; i < len(reached); i++ { // the list grows meanwhile
		for _, imported := range imports[reached[i]] {
			switch {
			case i > 0 && imported == "internal/native/ffi": // staged copies use its assembly
			case vendor.MatchString(imported):
				faults = append(faults, fmt.Sprintf("the scheduler must know no vendor, but %s imports %s", reached[i], imported))
			case !slices.Contains(reached, imported):
				reached = append(reached, imported)
			}
		}
	}
	return faults
}

func TestTheTreeIsAsDescribed(t *testing.T) {
	tree := os.DirFS("../../..")
	if _, err := fs.Stat(tree, "go.mod"); err != nil {
		t.Skip("needs gust's source")
	}
	for _, fault := range check(t, tree) {
		t.Error(fault)
	}
}

func TestEachRuleCanFail(t *testing.T) {
	importing := func(folder string) string { return fmt.Sprintf("package p\nimport _ %q", path.Join(module, folder)) }
	good := map[string]string{
		page: "### Layer 1: top\n| `.` | not `gone` |\n" +
			"### Layer 2: bottom\n| `internal/schedule`, `internal/core`, `cuda/driver`, `internal/native/ffi` | |\n" +
			"## Other\n| `gone` | |\n",
		"a.go":                     importing(scheduler),
		"testdata/a.go":            importing("."),
		"internal/schedule/a.go":   importing("internal/core"),
		"internal/core/a.go":       importing("internal/native/ffi"),
		"internal/core/a_test.go":  importing("."),
		"internal/native/ffi/a.go": "package p",
		"cuda/driver/a.go":         "package p",
	}
	crowd := make(map[string]string)
	for i := range maxInternal - 2 {
		crowd[fmt.Sprintf("internal/p%d/a.go", i)] = "package p"
	}
	for want, changes := range map[string]map[string]string{
		"":                                              nil,
		"internal/core (bottom) imports . (top)":        {"internal/core/b_windows.go": importing(".")},
		"internal/new is in no layer":                   {"internal/new/a_test.go": "package p"},
		"names gone, which does not exist":              {page: good[page] + "### Layer 3: more\n| `gone` | |\n"},
		"internal has 15 folders":                       crowd,
		"internal/schedule imports cuda/driver":         {"internal/schedule/b.go": importing("cuda/driver")},
		"internal/schedule imports internal/native/ffi": {"internal/schedule/b.go": importing("internal/native/ffi")},
		"internal/core imports internal/backend/hip":    {"internal/core/b.go": importing("internal/backend/hip")},
	} {
		tree := make(fstest.MapFS)
		for _, files := range []map[string]string{good, changes} {
			for name, text := range files {
				tree[name] = &fstest.MapFile{Data: []byte(text)}
			}
		}
		got := strings.Join(check(t, tree), "\n")
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("got the faults %q, want %q", got, want)
		}
	}
}
