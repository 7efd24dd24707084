package trace

import (
	"bytes"
	"fmt"

	"github.com/gustgpu/gust/internal/atomicfile"
	"github.com/gustgpu/gust/internal/format/tracefile"
)

// Save writes the trace to a file, as [Trace.WriteJSON] does if the name ends with
// .json, and as [Trace.WriteHTML] does for .html or .htm, in any letter case. If it
// fails, the file is as it was.
func (t *Trace) Save(path string) error {
	write, err := tracefile.Writer(path, t)
	var content bytes.Buffer
	if err == nil {
		err = write(&content)
	}
	if err == nil {
		err = atomicfile.Write(atomicfile.File{Path: path, Content: &content})
	}
	if err != nil {
		return fmt.Errorf("trace: save: %w", err)
	}
	return nil
}
