package memory

import (
	"errors"
	"os"
	"testing"
	"testing/fstest"

	"github.com/gustgpu/gust/internal/core/failure"
)

func TestTheTightestControlGroupLimitsMemory(t *testing.T) {
	mount := t.TempDir()
	if err := os.CopyFS(mount, fstest.MapFS{
		"a/memory.max":                 {Data: []byte("500\n")},
		"a/b/memory.max":               {Data: []byte("max\n")},
		"a/c/memory.max":               {Data: []byte("200\n")},
		"memory/memory.limit_in_bytes": {Data: []byte("300\n")},
	}); err != nil {
		t.Fatal(err)
	}
	for groups, want := range map[string]uint64{
		"": 1000, "0::/\n": 1000, "0::/a/b\n": 500, "0::/a/c\n": 200, "0::/../..\n": 1000, "3:cpu:/a\n4:memory:/not/mounted\n": 300,
	} {
		if got := withinGroups(1000, groups, mount); got != want {
			t.Errorf("%q gives %d, want %d", groups, got, want)
		}
	}
}

func TestProbe(t *testing.T) {
	if err := Probe(32 << 20); err != nil {
		t.Error(err)
	}
	if err := Probe(1 << 60); !errors.Is(err, failure.ErrOutOfMemory) {
		t.Errorf("more than the address space gives %v", err)
	}
}
