package launch

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
)

func resolve(c Config) (shape kernelcall.Shape, err error) {
	limits := kernelcall.Limits{Grid: [3]int{math.MaxInt32, 65535, 65535}, Block: [3]int{1024, 1024, 64}, Threads: 512, Preferred: 256, Shared: 100}
	err = (*kernelcall.Config)(&c).Resolve(&limits, &shape)
	return shape, err
}

func TestShapes(t *testing.T) {
	type dims = [3]uint32
	for i, c := range []struct {
		config      Config
		grid, block dims
		shared      uint32
	}{
		{Over(256), dims{1, 1, 1}, dims{256, 1, 1}, 0},
		{Over(257).Shared(100), dims{2, 1, 1}, dims{256, 1, 1}, 100},
		{Over(0), dims{0, 1, 1}, dims{256, 1, 1}, 0},
		{Over(100).Block(7), dims{15, 1, 1}, dims{7, 1, 1}, 0},
		{Over2(33, 9), dims{2, 2, 1}, dims{32, 8, 1}, 0},
		{Over3(5, 5, 5).Block(2, 3, 4), dims{3, 2, 2}, dims{2, 3, 4}, 0},
		{Over(100).Block(50, 1, 1), dims{2, 1, 1}, dims{50, 1, 1}, 0},
		{Over(100).Block(5, 5).Block(50), dims{2, 1, 1}, dims{50, 1, 1}, 0},
		{Over2(100, 1).Block(10, 10, 1), dims{10, 1, 1}, dims{10, 10, 1}, 0},
		{Grid(3).Block(4, 4), dims{3, 1, 1}, dims{4, 4, 1}, 0},
		{Over2(1000, 2), dims{8, 1, 1}, dims{128, 2, 1}, 0},
		{Over2(3, 1000), dims{1, 16, 1}, dims{4, 64, 1}, 0},
		{Over2(3, 3), dims{1, 1, 1}, dims{8, 4, 1}, 0},
		{Over2(1, 1<<24), dims{1, 1 << 15, 1}, dims{1, 512, 1}, 0},
		{Over3(1, 1, 70000), dims{1, 1, 1094}, dims{1, 1, 64}, 0},
		{Over3(1000, 1000, 70000), dims{32, 250, 35000}, dims{32, 4, 2}, 0},
		{Grid(3, 2).Block(9, 9).Block(4), dims{3, 2, 1}, dims{4, 1, 1}, 0},
	} {
		got, err := resolve(c.config)
		if err != nil || got.Grid != c.grid || got.Block != c.block || got.Shared != c.shared || got.Empty() != (c.grid[0] == 0) {
			t.Errorf("case %d: got %+v, %v", i, got, err)
		}
	}
}

func TestImpossibleShapes(t *testing.T) {
	for want, config := range map[string]Config{
		"no size":                               {},
		"add Block":                             Grid(1),
		"one, two or three":                     Grid(1, 1, 1, 1).Block(1),
		"takes one, two":                        Over(1).Block(),
		"negative size -1 in y":                 Over2(1, -1),
		"0 threads in x":                        Over(1).Block(0),
		"65 threads in z":                       Over3(1, 1, 1).Block(1, 1, 65),
		"at most 512":                           Over2(1, 1).Block(32, 32),
		"65536 blocks in y":                     Grid(1, 65536).Block(1),
		"blocks in x":                           Over(math.MaxInt).Block(512),
		"split the range":                       Over(math.MaxInt),
		"[16 16 1] threads has more dimensions": Over(4).Block(16, 16),
		"[4 1 2] threads has more dimensions":   Over(4).Block(4, 1, 2),
		"give Block fewer sizes":                Over2(4, 4).Block(2, 2, 2),
		"101 bytes":                             Over(1).Shared(101),
		"-1 bytes":                              Over(1).Shared(-1),
	} {
		if _, err := resolve(config); !errors.Is(err, failure.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
