package gokernel

import (
	"strings"
	"testing"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/diskcache"
	"github.com/gustgpu/gust/internal/format/devcode"
)

// compiler is an adapter whose binaries are its code after the name of its release.
type compiler struct {
	Adapter
	release string
	builds  int
}

type compiled struct {
	backend.Module
	code string
}

func (c *compiler) BuildGo(code []byte, _ *devcode.Kernel) (backend.Module, []byte, error) {
	c.builds++
	return compiled{code: string(code)}, append([]byte(c.release), code...), nil
}

func (c *compiler) ReloadGo(binary []byte, _ *devcode.Kernel) (backend.Module, error) {
	code, ok := strings.CutPrefix(string(binary), c.release)
	if !ok {
		return nil, errTest
	}
	return compiled{code: code}, nil
}

func TestWhatIsCompiledAgain(t *testing.T) {
	cache := diskcache.Cache{Folder: t.TempDir()}
	for _, step := range []struct {
		what, identity, release, code string
		builds                        int
	}{
		{"the first time", "GPU", "1", "a", 1},
		{"the second time", "GPU", "1", "a", 0},
		{"other code", "GPU", "1", "b", 1},
		{"another device", "CPU", "1", "a", 1},
		{"a binary that the driver refuses", "GPU", "2", "a", 1},
		{"its replacement", "GPU", "2", "a", 0},
	} {
		c := &compiler{release: step.release}
		d := &device{Adapter: c, toolchain: Toolchain{Identity: step.identity}, cache: cache}
		module, err := d.build(step.code, nil)
		if err != nil || module.(compiled).code != step.code || c.builds != step.builds {
			t.Errorf("%s: got %v and the error %v, after %d builds", step.what, module, err, c.builds)
		}
	}
}
