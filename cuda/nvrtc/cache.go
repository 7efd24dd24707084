package nvrtc

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gustgpu/gust/internal/atomicfile"
)

const (
	// cacheFormat is part of every key. Raise it when an entry's meaning changes.
	cacheFormat  = 1
	maxCacheSize = 256 << 20
	entrySuffix  = ".nvrtc"
)

// entryName matches the cache's own files, so that trim leaves others alone.
var entryName = regexp.MustCompile(`^[0-9a-f]{64}` + regexp.QuoteMeta(entrySuffix) + `$`)

// A cache is a folder with a file for each program: a checksum, then the program
// as a gob. Files appear whole, by renaming, so processes need no lock. Whatever
// goes wrong costs a compilation and is not reported.
type cache string

// cacheFor returns the cache that opts asks for, or "".
func cacheFor(opts *Options) cache {
	if opts.NoCache {
		return ""
	}
	if opts.CacheDir != "" {
		return cache(opts.CacheDir)
	}
	root, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return cache(filepath.Join(root, "gust", "nvrtc"))
}

func (c cache) path(key string) string { return filepath.Join(string(c), key+entrySuffix) }

// checksum covers the key too, so that a misplaced entry counts as damaged.
func checksum(key string, body []byte) []byte {
	sum := sha256.Sum256(append([]byte(key), body...))
	return sum[:]
}

func (c cache) load(key string) (*Program, bool) {
	entry, err := os.ReadFile(c.path(key))
	if err != nil || len(entry) < sha256.Size {
		return nil, false
	}
	sum, body := entry[:sha256.Size], entry[sha256.Size:]
	p := new(Program)
	if !bytes.Equal(sum, checksum(key, body)) || gob.NewDecoder(bytes.NewReader(body)).Decode(p) != nil {
		return nil, false
	}
	_ = os.Chtimes(c.path(key), time.Time{}, time.Now()) // trim keeps the entries with the latest times
	p.Cached = true
	return p, true
}

func (c cache) store(key string, p *Program) {
	var body bytes.Buffer
	if gob.NewEncoder(&body).Encode(p) != nil || os.MkdirAll(string(c), 0o700) != nil {
		return
	}
	entry := append(checksum(key, body.Bytes()), body.Bytes()...)
	_ = atomicfile.Write(atomicfile.File{Path: c.path(key), Content: bytes.NewReader(entry)})
	c.trim(maxCacheSize)
}

// trim keeps the most recently used entries that fit in limit, and removes the
// temporary files that killed processes left.
func (c cache) trim(limit int64) {
	files, _ := os.ReadDir(string(c))
	var entries []fs.FileInfo
	for _, file := range files {
		info, err := file.Info()
		switch {
		case err != nil:
		case entryName.MatchString(info.Name()):
			entries = append(entries, info)
		case strings.HasPrefix(info.Name(), atomicfile.TempPrefix) && time.Since(info.ModTime()) > time.Hour:
			_ = os.Remove(filepath.Join(string(c), info.Name()))
		}
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, entry := range entries {
		if entry.Size() <= limit {
			limit -= entry.Size()
		} else {
			_ = os.Remove(filepath.Join(string(c), entry.Name()))
		}
	}
}
