package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/internal/testing/standin"
)

func Example() {
	main()
	// Output: [12 24 36 48]
}

// This is the README's program.
func TestOnEachAdapter(t *testing.T) {
	standin.OnEachAdapter(t, func(t *testing.T, device string) {
		dev := must(gust.Open("any"))
		defer dev.Close()
		path, stdout := filepath.Join(t.TempDir(), "output"), os.Stdout
		output := must(os.Create(path))
		defer output.Close()
		os.Stdout = output
		main()
		os.Stdout = stdout
		if got := string(must(os.ReadFile(path))); got != "[12 24 36 48]\n" || dev.String() != device {
			t.Errorf("on %v, it printed %q", dev, got)
		}
	})
}
