package source

import (
	"go/build/constraint"
	"go/version"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
)

// build is what the go command recorded about a program.
type build struct {
	goVersion string
	tags      map[string]bool
	main      string          // the path of the main module
	modules   []*debug.Module // without the main one
}

var thisBuild = sync.OnceValue(func() *build {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = new(debug.BuildInfo)
	}
	b := &build{goVersion: runtime.Version(), tags: map[string]bool{runtime.Compiler: true, runtime.GOARCH: true}, main: info.Main.Path, modules: info.Deps}
	b.goVersion, _, _ = strings.Cut(b.goVersion, " ") // experiments may follow
	for _, tag := range SystemTags(runtime.GOOS) {
		b.tags[tag] = true
	}
	for _, setting := range info.Settings {
		b.note(setting)
	}
	return b
})

// SystemTags returns the build tags that hold for a value of GOOS.
func SystemTags(goos string) []string {
	switch goos {
	case "windows", "plan9", "js", "wasip1":
		return []string{goos}
	case "android":
		return []string{goos, "unix", "linux"}
	case "ios":
		return []string{goos, "unix", "darwin"}
	case "illumos":
		return []string{goos, "unix", "solaris"}
	}
	return []string{goos, "unix"}
}

func (b *build) note(setting debug.BuildSetting) {
	switch setting.Key {
	case "-tags":
		for tag := range strings.SplitSeq(setting.Value, ",") {
			b.tags[tag] = true
		}
	case "-race", "-msan", "-asan":
		b.tags[setting.Key[1:]] = setting.Value == "true"
	case "CGO_ENABLED":
		b.tags["cgo"] = setting.Value == "1"
	case "GOAMD64":
		for _, level := range []string{"v1", "v2", "v3", "v4"} {
			b.tags["amd64."+level] = level <= setting.Value
		}
	}
}

func (b *build) satisfies(text string) bool {
	if text == "" {
		return true
	}
	expr, err := constraint.Parse("//go:build " + text)
	return err == nil && expr.Eval(func(tag string) bool {
		if version.IsValid(tag) {
			return !version.IsValid(b.goVersion) || version.Compare(tag, b.goVersion) <= 0
		}
		return b.tags[tag]
	})
}

// The words that limit a file to a platform when they end its name.
var (
	systems       = strings.Fields("aix android darwin dragonfly freebsd hurd illumos ios js linux nacl netbsd openbsd plan9 solaris wasip1 windows zos")
	architectures = strings.Fields("386 amd64 amd64p32 arm armbe arm64 arm64be loong64 mips mipsle mips64 mips64le mips64p32 mips64p32le " +
		"ppc ppc64 ppc64le riscv riscv64 s390 s390x sparc sparc64 wasm")
)

// TagsInName returns the build tags that the name of a file asks for.
func TagsInName(name string) (tags []string) {
	name, _, _ = strings.Cut(name, ".")
	words := strings.Split(strings.TrimSuffix(name, "_test"), "_")[1:]
	for _, known := range [][]string{architectures, systems} {
		if last := len(words) - 1; last >= 0 && slices.Contains(known, words[last]) {
			tags, words = append([]string{words[last]}, tags...), words[:last]
		}
	}
	return tags
}

// takes reports whether a Go file is a part of the build, as far as its name and its //go:build line tell.
func (b *build) takes(name string, text []byte) bool {
	if slices.ContainsFunc(TagsInName(name), func(tag string) bool { return !b.tags[tag] }) {
		return false
	}
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		line = strings.TrimSpace(line)
		if condition, ok := strings.CutPrefix(line, "//go:build "); ok {
			return b.satisfies(condition)
		}
		if strings.HasPrefix(line, "package ") {
			break
		}
	}
	return true
}

// Counts reports whether a file of some name can hold declarations of its package. It is told whether tests do.
func Counts(name string, tests bool) bool {
	skipped := strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") || strings.HasPrefix(name, "kernels_gust")
	return strings.HasSuffix(name, ".go") && !skipped && (tests || !strings.HasSuffix(name, "_test.go"))
}
