package source

import (
	"go/build/constraint"
	"go/version"
	"runtime"
	"runtime/debug"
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
