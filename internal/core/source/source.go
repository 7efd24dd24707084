// Package source tells whether a program was built from the Go source that its kernels were compiled from.
//
// Go's compiler leaves no digest of the source in a binary, and the text itself must stay out. So the
// package reads the source where the binary says that it was, and goes by the times of the files to
// tell whether the binary was built from it. Whatever it cannot find out counts in the program's favour.
package source

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gustgpu/gust/internal/core/failure"
)

// Declaration is a function, a type, a constant or a variable that went into a kernel.
//
// One without a File is a limit: the files of the package have at most Digest entries for Name. It stands
// for code whose addition would change the kernel, such as a method that hides a promoted one.
type Declaration struct {
	Package, File string // an import path, and a name in its folder
	Name          string // as [Digests] gives it
	Digest        uint64
	// Constraint holds for the builds that have this declaration. It is written as after //go:build, or is "".
	Constraint string
	// Fallback says that the program may rightly have another file in place of File, such as one that calls assembly.
	Fallback bool
}

// Generated is a file that gust build wrote, as a running program knows it.
type Generated struct {
	Path    string // as Go's compiler recorded it
	Package string
	Mark    string // some text that only this version of the file has
}

// Check fails if the running program has another version of a declaration than a kernel in g has.
func (g *Generated) Check(kernel string, declarations []*Declaration) error {
	for _, d := range declarations {
		if !thisBuild().satisfies(d.Constraint) {
			return failure.Invalidf("kernel %s was compiled with the %s of %s/%s, which is only for builds with %q, and this build is not one; "+
				"run gust build with the --tags, GOOS and GOARCH of this build", kernel, d.Name, d.Package, d.File, d.Constraint)
		}
		if name, ok := strings.CutPrefix(d.Name, Rounded); ok && !RoundsPlainly() {
			return failure.Invalidf("kernel %s has the value of %s.%s from build time, and this program may round its floats in another way; "+
				"pass the value as an argument, or run on amd64 with a GOAMD64 below v3", kernel, d.Package, name)
		}
	}
	if declarations == nil || !besideSource() {
		return nil
	}
	for _, d := range declarations {
		find := g.changed
		if d.File == "" {
			find = g.exceeded
		}
		changed := find(d)
		if changed != "" && !g.isOfAnotherTree() {
			return failure.Invalidf("kernel %s is stale: %s in %s has changed since %s was written; run go generate, or gust build, for package %s",
				kernel, d.subject(), changed, filepath.Base(g.Path), g.Package)
		}
	}
	return nil
}

// subject says what of d has changed.
func (d *Declaration) subject() string {
	if name := strings.TrimLeft(d.Name, Assigned+Addressed+Copied); name != d.Name {
		return "the use of " + name
	}
	return d.Name
}

// exceeded returns the path of the newest file that counts towards a limit, if the program exceeds that, or else "".
func (g *Generated) exceeded(limit *Declaration) string {
	dir := g.folderOf(limit.Package)
	tests := strings.HasSuffix(g.Path, "_test.go") && dir == g.folderOf(g.Package)
	count, newest := 0, new(file)
	for _, f := range filesIn(dir, tests) {
		n := len(f.digestsOf(limit))
		if n > 0 && !f.changed.Before(newest.changed) {
			newest = f
		}
		count += n
	}
	if uint64(count) <= limit.Digest {
		return ""
	}
	return newest.path
}

// changed returns the path of a file from which the program has another version of d, or "".
func (g *Generated) changed(d *Declaration) string {
	dir := g.folderOf(d.Package)
	if dir == "" {
		return ""
	}
	home := fileAt(filepath.Join(dir, d.File))
	if home.newer || slices.Contains(home.digestsOf(d), d.Digest) {
		return ""
	}
	if home.digestsOf(d) != nil && d.Name != "init" {
		return home.path
	}
	// The declaration may have moved to another file.
	changed := ""
	if home.digests != nil && (home.inBuild || d.Fallback) {
		changed = home.path
	}
	for _, other := range filesIn(dir, true) {
		switch {
		case other.newer || slices.Contains(other.digestsOf(d), d.Digest):
			return ""
		case other.digestsOf(d) != nil && d.Name != "init" && (changed != "" || unchangedSinceBuild(dir)):
			changed = other.path
		}
	}
	return changed
}

// isOfAnotherTree reports whether the source cannot be the program's, although it is older than the
// program: a build would have taken the generated file that is there. A binary that was copied is such a case.
func (g *Generated) isOfAnotherTree() bool {
	dir := g.folderOf(g.Package)
	path := filepath.Join(dir, filepath.Base(g.Path))
	text, err := os.ReadFile(path)
	return dir != "" && err == nil && unchangedSinceBuild(path) && !bytes.Contains(text, []byte(g.Mark))
}

// file is a source file as it was when it was first needed.
type file struct {
	path    string
	newer   bool                // it has changed since the program was built
	digests map[string][]uint64 // nil if it is newer, or cannot be read
	inBuild bool
	changed time.Time
}

// digestsOf returns the digests that f gives the program for the name of d.
func (f *file) digestsOf(d *Declaration) []uint64 {
	if !f.inBuild && !d.Fallback {
		return nil
	}
	return f.digests[d.Name]
}

func filesIn(dir string, tests bool) (list []*file) {
	entries, _ := os.ReadDir(dir) // without the folder, there is nothing to compare with
	for _, entry := range entries {
		if Counts(entry.Name(), tests) {
			list = append(list, fileAt(filepath.Join(dir, entry.Name())))
		}
	}
	return list
}

var files sync.Map // from a path to its *file

func fileAt(path string) *file {
	if known, ok := files.Load(path); ok {
		return known.(*file)
	}
	f := &file{path: path}
	// The time is read after the text, so that a change between the two is seen.
	text, err := readRegular(path)
	switch {
	case err != nil:
	case unchangedSinceBuild(path):
		f.digests, f.inBuild = Digests(text), thisBuild().takes(filepath.Base(path), text)
		f.changed, _ = changeTime(path) // it only chooses the file that an error names
	default:
		f.newer = true
	}
	files.Store(path, f)
	return f
}

// readRegular reads a file, unless it is of a kind that could block.
func readRegular(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return os.ReadFile(path)
}

func unchangedSinceBuild(path string) bool {
	changed, err := changeTime(path)
	if err != nil || !changed.Before(buildTime()) {
		return false
	}
	// A binary that was copied after the change has a later time too.
	linked, written := copied()
	return changed.Before(linked) || written.Before(changed)
}

var copied = sync.OnceValues(func() (linked, written time.Time) {
	path, _ := os.Executable() // without it there is no build time either
	return copyInterval(path)
})

// started is a little before the start of the process, as the clock of files lags behind the system's.
var started = time.Now().Add(-20 * time.Millisecond)

// buildTime returns the last time at which the program is known to have matched its source.
var buildTime = sync.OnceValue(func() time.Time {
	path, err := os.Executable()
	if err != nil {
		return time.Time{}
	}
	// The command go run takes an older binary from its cache only if that matches the source of today.
	const cacheEntry = len("-d") + 64
	if dir := filepath.Base(filepath.Dir(path)); len(dir) == cacheEntry && strings.HasSuffix(dir, "-d") {
		return started
	}
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	// A later build may have replaced the binary.
	return slices.MinFunc([]time.Time{info.ModTime(), started}, time.Time.Compare)
})
