package source

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// folderOf returns where the source of a package was when the program was built, or "".
func (g *Generated) folderOf(pkg string) string {
	start := ""
	if filepath.IsAbs(g.Path) { // which it is not after -trimpath
		start = filepath.Dir(g.Path)
		if pkg == g.Package {
			return start
		}
	}
	modules := modulesAround(start)
	pkg = strings.TrimSuffix(pkg, "_test")
	for module := pkg; module != "." && module != "/"; module = path.Dir(module) {
		root, known := modules[module]
		switch {
		case root != "":
			return filepath.Join(root, pkg[len(module):])
		case known:
			return ""
		}
	}
	return ""
}

// moduleFolders has the folder of each module of the program by the module's path. It has "" for
// a module that was not found.
type moduleFolders map[string]string

var searches sync.Map // from the folder where a search started to its moduleFolders

// nearby holds the modules around the working directory and around the binary.
var nearby = sync.OnceValue(func() moduleFolders {
	m := make(moduleFolders)
	working, _ := os.Getwd() // a failure leaves one place less to search
	executable, _ := os.Executable()
	m.searchAbove(working)
	m.searchAbove(filepath.Dir(executable))
	return m
})

// besideSource reports whether the program runs, or lies, in its own module. Elsewhere it is likely to be a
// copy, and the time of a copy says nothing about when the program was built.
func besideSource() bool {
	main := thisBuild().main
	return nearby()[main] != "" || main == "" && len(nearby()) > 0 // a program that is built from a list of files has no module
}

// modulesAround finds the program's modules, starting from the folder of one of its packages if that is known.
func modulesAround(start string) moduleFolders {
	if known, ok := searches.Load(start); ok {
		return known.(moduleFolders)
	}
	m := make(moduleFolders)
	// If the package's source is gone, any other that is nearby is not the program's.
	if start == "" || exists(start) {
		m.searchAbove(start)
		for module, dir := range nearby() {
			m[module] = cmp.Or(m[module], dir)
		}
		m.addDependencies(thisBuild())
	}
	searches.Store(start, m)
	return m
}

func (m moduleFolders) addDependencies(b *build) {
	main := m[b.main]
	for _, module := range b.modules {
		m[module.Path] = m.folderOf(module, main)
	}
	if b.modules == nil && main != "" { // the binary of a test does not list them
		for _, module := range requirements(filepath.Join(main, "go.mod")) {
			m[module.Path] = cmp.Or(m[module.Path], m.folderOf(module, main))
		}
	}
}

// searchAbove adds the modules that a folder is in, and the local ones that their go.mod and go.work files name.
func (m moduleFolders) searchAbove(dir string) {
	for below := ""; filepath.IsAbs(dir) && dir != below; dir, below = filepath.Dir(dir), dir {
		m.add(dir)
		for _, line := range slices.Concat(directives(filepath.Join(dir, "go.work")), directives(filepath.Join(dir, "go.mod"))) {
			if last := line[len(line)-1]; strings.HasPrefix(last, ".") || filepath.IsAbs(last) {
				m.add(resolve(dir, last))
			}
		}
	}
}

// add adds the module whose root is dir, if there is one and it is new.
func (m moduleFolders) add(dir string) {
	for _, line := range directives(filepath.Join(dir, "go.mod")) {
		if line[0] == "module" {
			m[line[1]] = cmp.Or(m[line[1]], dir)
		}
	}
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// folderOf returns the folder of a dependency. The root of the main module may be "".
func (m moduleFolders) folderOf(module *debug.Module, main string) string {
	actual := cmp.Or(module.Replace, module)
	isLocal := actual.Version == "" || actual.Version == "(devel)"
	if vendored := filepath.Join(main, "vendor", module.Path); main != "" && actual.Sum == "" && exists(vendored) {
		return vendored
	}
	switch {
	case !isLocal:
		return filepath.Join(moduleCache(), escape(actual.Path+"@"+actual.Version))
	case module.Replace != nil && (main != "" || filepath.IsAbs(actual.Path)):
		return resolve(main, actual.Path)
	}
	return m[module.Path]
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func moduleCache() string {
	_, self, _, _ := runtime.Caller(0)
	if cache, _, found := strings.Cut(self, "/github.com/gustgpu/gust@"); found {
		return cache
	}
	home, _ := os.UserHomeDir() // without one, the cache is not found
	first, _, _ := strings.Cut(os.Getenv("GOPATH"), string(filepath.ListSeparator))
	return cmp.Or(os.Getenv("GOMODCACHE"), filepath.Join(cmp.Or(first, filepath.Join(home, "go")), "pkg", "mod"))
}

// escape spells a module as the module cache does, for file systems that ignore case.
func escape(module string) string {
	var escaped strings.Builder
	for _, r := range module {
		if unicode.IsUpper(r) {
			escaped.WriteByte('!')
		}
		escaped.WriteRune(unicode.ToLower(r))
	}
	return escaped.String()
}
