// Package tracefile tells a trace's format from the name of its file, so that a
// program can refuse a name before it runs anything.
package tracefile

import (
	"io"
	"path/filepath"
	"strings"

	"github.com/gustgpu/gust/internal/core/failure"
)

// Trace is a *trace.Trace.
type Trace interface {
	WriteJSON(io.Writer) error
	WriteHTML(io.Writer) error
}

// Writer returns the method of t that writes the format of path.
func Writer(path string, t Trace) (func(io.Writer) error, error) {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".json":
		return t.WriteJSON, nil
	case ".html", ".htm":
		return t.WriteHTML, nil
	}
	return nil, failure.Invalidf("%s must end with .html for a page, or .json for Perfetto", path)
}
