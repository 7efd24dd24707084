package compiler

import (
	"strings"
	"testing"

	"github.com/gustgpu/gust/internal/compiler/target/portable"
	"github.com/gustgpu/gust/internal/testing/comparison"
)

// The vendors' compilers are too slow for more than a share of the cases, and have no sub-groups of
// 64. Here every case goes through the portable lowering, and a cooperative one in each of its ways.
func TestPortableLowering(t *testing.T) {
	comparison.NeedDefaults(t)
	t.Parallel()
	for _, set := range allSets(t) {
		t.Run(set.Name, func(t *testing.T) {
			t.Parallel()
			set.RunStrictly(t, func(i int) (devices []portable.Device) {
				d := portable.UsualGPU
				d.GPU = i%2 == 0
				if i%3 == 0 {
					d.Parameters = 12 // too few for the arguments
				}
				if !strings.HasPrefix(set.Name, "cooperative") {
					return []portable.Device{d}
				}
				for _, d.SubGroup = range []int{0, 32, 64} {
					for _, d.General = range []bool{false, true} {
						devices = append(devices, d)
					}
				}
				return devices
			})
		})
	}
}
