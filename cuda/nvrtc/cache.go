package nvrtc

import (
	"bytes"
	"encoding/gob"

	"github.com/gustgpu/gust/internal/core/diskcache"
)

const (
	// cacheFormat is part of every key. Raise it when an entry's meaning changes.
	cacheFormat = 2
	entrySuffix = ".nvrtc"
)

// A cache holds each program as a gob.
type cache struct{ diskcache.Cache }

// cacheFor returns the cache that opts asks for, which may have no folder.
func cacheFor(opts *Options) cache {
	switch {
	case opts.NoCache:
		return cache{}
	case opts.CacheDir != "":
		return cache{diskcache.Cache{Folder: opts.CacheDir, Suffix: entrySuffix}}
	}
	return cache{diskcache.ForUser("nvrtc", entrySuffix)}
}

func (c cache) load(key diskcache.Key) (*Program, bool) {
	entry, ok := c.Load(key)
	p := new(Program)
	if !ok || gob.NewDecoder(bytes.NewReader(entry)).Decode(p) != nil {
		return nil, false
	}
	p.Cached = true
	return p, true
}

func (c cache) store(key diskcache.Key, p *Program) {
	var entry bytes.Buffer
	if gob.NewEncoder(&entry).Encode(p) == nil {
		c.Store(key, entry.Bytes())
	}
}
