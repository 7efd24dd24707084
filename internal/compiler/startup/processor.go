package startup

import (
	"go/types"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// HasAssembly reports whether a package has assembly for any platform.
func HasAssembly(p *packages.Package) bool {
	isAssembly := func(path string) bool { return strings.EqualFold(filepath.Ext(path), ".s") }
	return slices.ContainsFunc(p.OtherFiles, isAssembly) || slices.ContainsFunc(p.IgnoredFiles, isAssembly)
}

// HidesFeatures reports whether a variable lists the features of the host's processor, and the package that
// reads it is to see none. A dependency that has assembly then chooses its plain Go, which gives the same results.
func HidesFeatures(v types.Object, reader *packages.Package) bool {
	path := v.Pkg().Path()
	lists := path == "golang.org/x/sys/cpu" || strings.HasPrefix(path, "github.com/klauspost/cpuid")
	return lists && v.Exported() && reader != nil && reader.Types != v.Pkg() && reader.Module != nil && !reader.Module.Main && HasAssembly(reader)
}
