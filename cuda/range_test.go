package cuda_test

import (
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/launch"
)

func TestTallAndDeepRangesRunWithFewSpareThreads(t *testing.T) {
	r := cudatest.New(t)
	tall := 1 << 24 // more than the grid has room for in blocks of 256
	if isSoftware(r.Cu) {
		tall = 1 << 19
	}
	for want, config := range map[int]launch.Config{
		70000:     launch.Over3(1, 1, 70000),
		2 * 70000: launch.Over3(2, 1, 70000),
		4 * 9000:  launch.Over2(4, 9000),
		tall:      launch.Over2(1, tall),
	} {
		total := cudatest.Upload[uint32](r, 0)
		r.OK(r.S.Launch(config, r.Kernel("count").With(total)))
		if got := int(cudatest.Download(r, total)[0]); got < want || got >= want+512 {
			t.Errorf("a range of %d threads ran %d", want, got)
		}
	}
}

func TestABlockOfHigherRankRunsNothing(t *testing.T) {
	r := cudatest.New(t)
	total := cudatest.Upload[uint32](r, 0)
	fails(t, r.S.Launch(launch.Over(4).Block(16, 16), r.Kernel("count").With(total)), cuda.ErrInvalid, "Over2")
}
