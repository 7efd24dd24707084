package kernel_test

import (
	"errors"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/launch"
)

// A stream forgets the launches of a long run that have succeeded, a few hundred at a time.
func TestAFaultInALongRunReachesItsOwnMemory(t *testing.T) {
	const launches = 1500
	for _, faulting := range []int{0, 255, 700, launches - 1} {
		b := newBench(t)
		others, copied := cudatest.Upload[int32](b.Rig, 7), cudatest.Upload[int32](b.Rig, 7)
		b.OK(b.S.Wait(b.Ctx))
		for i := range launches {
			call := pokeCall(others, 0)
			if i == faulting {
				call = pokeCall(b.x, 1)
			}
			b.OK(b.S.Launch(pokers, call))
		}
		b.OK(cuda.Copy(b.S, copied, b.x))
		b.OK(others.Read(b.Ctx, b.S, make([]int32, 1)))
		if _, ok := errors.AsType[*launch.FaultError](copied.Read(b.Ctx, b.S, make([]int32, 1))); !ok {
			t.Errorf("the fault of launch %d is lost", faulting)
		}
	}
}
