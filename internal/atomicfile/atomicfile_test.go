package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type contentFunc func() error

func (f contentFunc) WriteTo(io.Writer) (int64, error) { return 0, f() }

func text(path, content string) File { return File{path, strings.NewReader(content)} }

// inFolder moves the test to a folder that holds the file "old".
func inFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("old", []byte("before"), 0o600); err != nil {
		t.Fatal(err)
	}
}

func wantFolder(t *testing.T, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	entries, _ := os.ReadDir(".")
	for _, entry := range entries {
		content, _ := os.ReadFile(entry.Name())
		got[entry.Name()] = string(content)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("folder (-want +got):\n%s", diff)
	}
}

func TestWrite(t *testing.T) {
	inFolder(t)
	if err := Write(text("old", "a"), text("new", "b")); err != nil {
		t.Fatal(err)
	}
	wantFolder(t, map[string]string{"old": "a", "new": "b"})
	if info, _ := os.Stat("old"); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("permissions became %v", info.Mode())
	}
}

func TestFailedContentChangesNothing(t *testing.T) {
	inFolder(t)
	full := errors.New("disk full")
	if err := Write(text("old", "a"), File{"new", contentFunc(func() error { return full })}); !errors.Is(err, full) {
		t.Errorf("got %v, want %v", err, full)
	}
	wantFolder(t, map[string]string{"old": "before"})
}

func TestFailedRenameIsUndone(t *testing.T) {
	inFolder(t)
	obstruct := contentFunc(func() error { return os.Mkdir("last", 0o777) })
	if err := Write(text("old", "a"), text("new", "b"), File{"last", obstruct}); err == nil {
		t.Error("replaced a folder")
	}
	wantFolder(t, map[string]string{"old": "before", "last": ""})
}

func TestLinksAreFollowed(t *testing.T) {
	inFolder(t)
	if err := errors.Join(os.Symlink("old", "link"), os.Symlink("new", "dangling")); err != nil {
		t.Skip(err)
	}
	if _, err := os.Readlink("link"); err != nil { // Wine 8 makes none, and reports success
		t.Skip(err)
	}
	if err := Write(text("link", "a"), text("dangling", "b")); err != nil {
		t.Fatal(err)
	}
	wantFolder(t, map[string]string{"old": "a", "link": "a", "new": "b", "dangling": "b"})
}

func TestCheck(t *testing.T) {
	inFolder(t)
	plain, err1 := Check("old")
	dotted, err2 := Check("./old")
	if err := errors.Join(err1, err2); err != nil || plain != dotted {
		t.Errorf("one file is %q and %q: %v", plain, dotted, err)
	}
	if _, err := Check("missing/new"); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "missing/new") {
		t.Errorf("in a missing folder: %v", err)
	}
	for _, path := range []string{".", "", "old/below", "new/"} {
		if _, err := Check(path); err == nil {
			t.Errorf("%q can be written", path)
		}
	}
	wantFolder(t, map[string]string{"old": "before"})
}
