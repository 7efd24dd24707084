package comparison

import (
	"errors"
	"testing"

	"github.com/gustgpu/gust/internal/compiler/target"
	"github.com/gustgpu/gust/internal/compiler/target/portable"
	"github.com/gustgpu/gust/internal/core/program"
	"github.com/gustgpu/gust/internal/testing/strictgpu"
	"github.com/gustgpu/gust/launch"
)

// RunStrictly runs the cases of a set on package strictgpu. Each is lowered for the devices that
// devicesOf returns for its index.
func (s *Set) RunStrictly(t *testing.T, devicesOf func(i int) []portable.Device) {
	p, err := program.Parse(s.Program)
	check(t, err)
	p.Register()
	for i, c := range s.Cases {
		k := p.Kernels[c.Kernel]
		for _, d := range devicesOf(i) {
			lowered, err := d.Target(strictgpu.Language).Lower(k, nil)
			check(t, err)
			l := strictgpu.Launch{SubGroup: d.SubGroup, Blocks: c.Blocks, Block: c.Block, Shared: c.Shared, N: c.N}
			if problem := c.differsStrictly(k, lowered, l, s.In); problem != "" {
				t.Errorf("%s, for %+v: %s", c.Name, d, problem)
			}
		}
	}
}

func (c *Case) differsStrictly(k *program.Kernel, lowered *target.Lowered, l strictgpu.Launch, in []uint64) string {
	got := result{out: make([]uint64, len(c.Out))}
	l.Func, l.Slices = lowered.General.Func, [][]uint64{in, got.out}
	left, err := strictgpu.Run(l)
	if err != nil {
		return err.Error()
	}
	got.text = string(k.AppendRecords(nil, left.Records))
	if left.Report != nil {
		report, err := (&program.Reports{Map: program.MapOnHost}).Get(false)
		if err != nil {
			return err.Error()
		}
		report.Merge(k, left.Report)
		got.fault, _ = errors.AsType[*launch.FaultError](report.Fault())
	}
	return c.differs(got)
}
