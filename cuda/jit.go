package cuda

import (
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/cudacore"
)

// JITOptions steer the driver's compiler, which turns PTX into machine code as a
// module loads. They have no effect on a cubin.
type JITOptions struct {
	_ [0]func()

	// MaxRegisters limits the registers of each thread, up to 255, so that more
	// threads fit. The compiler has a minimum of its own. Zero sets no limit.
	MaxRegisters int
	// OptimizationLevel is from 0 to 4, as in new(0). Nil is the highest.
	OptimizationLevel *int
	// BypassL1 has loads of global memory cached in L2 alone.
	BypassL1 bool
	// LineInfo keeps the PTX's source lines for profilers, and Debug all that a
	// debugger needs.
	LineInfo, Debug bool
	// Verbose adds the resources of each kernel to [Module.Log].
	Verbose bool
}

const (
	maxRegisters         = 255
	maxOptimizationLevel = 4
)

func (o *JITOptions) settings() (s cudacore.JITSettings, err error) {
	n := o.MaxRegisters
	if n < 0 || n > maxRegisters {
		return s, failure.Invalidf("MaxRegisters is %d; give 1 to %d, or 0 for no limit", n, maxRegisters)
	}
	if n > 0 {
		s.Set(driver.JITMaxRegisters, uintptr(n))
	}
	if level := o.OptimizationLevel; level != nil {
		if *level < 0 || *level > maxOptimizationLevel {
			return s, failure.Invalidf("OptimizationLevel is %d; give 0 to %d", *level, maxOptimizationLevel)
		}
		s.Set(driver.JITOptimizationLevel, uintptr(*level))
	}
	if o.BypassL1 {
		s.Set(driver.JITCacheMode, uintptr(driver.JITCacheOptionCG))
	}
	if o.LineInfo {
		s.Set(driver.JITGenerateLineInfo, 1)
	}
	if o.Debug {
		s.Set(driver.JITGenerateDebugInfo, 1)
	}
	if o.Verbose {
		s.Set(driver.JITLogVerbose, 1)
	}
	return s, nil
}
