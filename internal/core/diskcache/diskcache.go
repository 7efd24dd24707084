// Package diskcache keeps what vendors' compilers have built, for later processes.
package diskcache

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gustgpu/gust/internal/atomicfile"
)

// maxBytes bounds the entries of one cache. Each counts as leastBytes or more, since every Store
// looks at all of them.
const (
	maxBytes   = 256 << 20
	leastBytes = 64 << 10
)

// Key is a hash of all that an entry depends on.
type Key = [sha256.Size]byte

// Cache is a folder with a file for each entry: a checksum, and then the content. Files appear
// whole, by renaming, so processes need no lock. Whatever goes wrong costs a compilation, and is
// not reported.
type Cache struct {
	Folder string // "" for a cache that keeps nothing
	Suffix string // of its files' names
}

// ForUser returns the cache of that name in the folder gust of [os.UserCacheDir].
func ForUser(name, suffix string) Cache {
	root, err := os.UserCacheDir()
	if err != nil {
		return Cache{}
	}
	return Cache{filepath.Join(root, "gust", name), suffix}
}

func (c Cache) path(key Key) string {
	return filepath.Join(c.Folder, hex.EncodeToString(key[:])+c.Suffix)
}

// checksum covers the key too, so that a misplaced entry counts as damaged.
func checksum(key Key, content []byte) []byte {
	hash := sha256.New()
	hash.Write(key[:])
	hash.Write(content)
	return hash.Sum(nil)
}

// Load returns the content of an entry, and reports whether the cache has it undamaged.
func (c Cache) Load(key Key) ([]byte, bool) {
	if c.Folder == "" {
		return nil, false
	}
	entry, err := os.ReadFile(c.path(key))
	if err != nil || len(entry) < sha256.Size {
		return nil, false
	}
	sum, content := entry[:sha256.Size], entry[sha256.Size:]
	if !bytes.Equal(sum, checksum(key, content)) {
		return nil, false
	}
	_ = os.Chtimes(c.path(key), time.Time{}, time.Now()) // trim keeps the entries with the latest times
	return content, true
}

// Store adds or replaces an entry.
func (c Cache) Store(key Key, content []byte) {
	if c.Folder == "" || os.MkdirAll(c.Folder, 0o700) != nil {
		return
	}
	entry := append(checksum(key, content), content...)
	_ = atomicfile.Write(atomicfile.File{Path: c.path(key), Content: bytes.NewReader(entry)})
	c.trim(maxBytes)
}

// owns reports whether a file is an entry, so that trim leaves others alone.
func (c Cache) owns(name string) bool {
	digits, ok := strings.CutSuffix(name, c.Suffix)
	key, err := hex.DecodeString(digits)
	return ok && err == nil && len(key) == sha256.Size
}

// trim keeps the most recently used entries that fit in limit, and removes the
// temporary files that killed processes left.
func (c Cache) trim(limit int64) {
	files, _ := os.ReadDir(c.Folder)
	var entries []fs.FileInfo
	for _, file := range files {
		info, err := file.Info()
		switch {
		case err != nil:
		case c.owns(info.Name()):
			entries = append(entries, info)
		case strings.HasPrefix(info.Name(), atomicfile.TempPrefix) && time.Since(info.ModTime()) > time.Hour:
			_ = os.Remove(filepath.Join(c.Folder, info.Name()))
		}
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, entry := range entries {
		size := max(entry.Size(), leastBytes)
		if size <= limit {
			limit -= size
		} else {
			_ = os.Remove(filepath.Join(c.Folder, entry.Name()))
		}
	}
}
