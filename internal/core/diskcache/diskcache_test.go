package diskcache

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gustgpu/gust/internal/atomicfile"
)

func write(t *testing.T, path string, content []byte) {
	t.Helper()
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestDamagedEntriesAreMisses(t *testing.T) {
	c := Cache{t.TempDir(), ".test"}
	c.Store(Key{1}, []byte("content"))
	if got, _ := c.Load(Key{1}); string(got) != "content" {
		t.Fatalf("got %q", got)
	}
	entry, _ := os.ReadFile(c.path(Key{1}))
	for i := range entry {
		flipped := bytes.Clone(entry)
		flipped[i] ^= 1
		write(t, c.path(Key{1}), flipped)
		write(t, c.path(Key{2}), entry[:i+1])
		_, ok1 := c.Load(Key{1})
		_, ok2 := c.Load(Key{2})
		if ok1 || ok2 {
			t.Fatalf("at byte %d: a flipped bit loads: %v; a cut or misplaced entry loads: %v", i, ok1, ok2)
		}
	}
}

func TestACacheWithoutAFolderKeepsNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	var c Cache
	c.Store(Key{1}, []byte("content"))
	_, ok := c.Load(Key{1})
	if files, _ := os.ReadDir("."); ok || len(files) > 0 {
		t.Errorf("it has the entry: %v; it wrote %v", ok, files)
	}
}

// The cache has no state in memory, so goroutines race as processes would.
func TestReadersNeverSeeHalfAnEntry(t *testing.T) {
	c, content := Cache{t.TempDir(), ".test"}, make([]byte, 1<<18)
	c.Store(Key{1}, content)
	var hits atomic.Int32
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for range 10 {
				c.Store(Key{1}, content)
				// Windows can refuse to open a file that is being replaced, which is a miss.
				got, ok := c.Load(Key{1})
				switch {
				case ok && len(got) == len(content):
					hits.Add(1)
				case ok || runtime.GOOS != "windows":
					t.Error("the entry was lost")
				}
			}
		})
	}
	group.Wait()
	if hits.Load() == 0 {
		t.Error("no reader found the entry")
	}
}

func TestTrimKeepsWhatWasUsedLast(t *testing.T) {
	c := Cache{t.TempDir(), ".test"}
	for n := range byte(3) {
		c.Store(Key{n}, make([]byte, 1000))
	}
	notes, left := filepath.Join(c.Folder, "notes"+c.Suffix), filepath.Join(c.Folder, atomicfile.TempPrefix+"left")
	write(t, notes, make([]byte, 5000))
	write(t, left, nil)
	kept := map[string]bool{c.path(Key{0}): true, c.path(Key{1}): false, c.path(Key{2}): false, notes: true, left: false}
	for path := range kept {
		if err := os.Chtimes(path, time.Time{}, time.Now().Add(-48*time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	c.Load(Key{0})
	c.trim(2*leastBytes - 1)
	for path, want := range kept {
		if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) == want {
			t.Errorf("%s: want kept %v: %v", path, want, err)
		}
	}
}
