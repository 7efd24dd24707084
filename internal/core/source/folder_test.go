package source

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
)

func TestModulesAreFound(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		"go.work":        "go 1.26\r\nuse (\r\n\t./app // ours\r\n\t\"./sibling\"\r\n)\r\n",
		"sibling/go.mod": "module example.com/sibling\n",
		"near/go.mod":    "module example.com/near\n",
		"app/go.mod": `module example.com/app
require (
	example.com/Upper v1.2.3 // indirect
	example.com/forked v1.0.0
	example.com/near v0.0.0
)
exclude example.com/Upper v1.2.4
replace example.com/near => ../near
replace example.com/forked v1.0.0 => example.com/fork v1.1.0
`,
	} {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	want := moduleFolders{
		"example.com/app": filepath.Join(root, "app"), "example.com/sibling": filepath.Join(root, "sibling"), "example.com/near": filepath.Join(root, "near"),
		"example.com/Upper": filepath.Join(moduleCache(), "example.com/!upper@v1.2.3"), "example.com/forked": filepath.Join(moduleCache(), "example.com/fork@v1.1.0"),
	}
	listed := []*debug.Module{
		{Path: "example.com/sibling", Version: "(devel)"},
		{Path: "example.com/near", Replace: &debug.Module{Path: "../near", Version: "(devel)"}},
		{Path: "example.com/Upper", Version: "v1.2.3"},
		{Path: "example.com/forked", Replace: &debug.Module{Path: "example.com/fork", Version: "v1.1.0"}},
	}
	for _, modules := range [][]*debug.Module{nil, listed} {
		got := make(moduleFolders)
		got.searchAbove(filepath.Join(root, "app", "package"))
		got.addDependencies(&build{main: "example.com/app", modules: modules})
		maps.DeleteFunc(got, func(module, _ string) bool { return !strings.HasPrefix(module, "example.com/") })
		if !maps.Equal(got, want) {
			t.Errorf("with %d modules in the binary, got %v", len(modules), got)
		}
	}
}
