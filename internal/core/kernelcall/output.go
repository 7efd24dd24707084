package kernelcall

import (
	"math/bits"
	"slices"

	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/outcome"
)

// FailedOutputs returns the buffers that a Go kernel declares with //gust:out, and that are known to have
// failed. It leaves out a buffer that the kernel may read through another argument.
func (c *Call) FailedOutputs() (failed []memory.Region) {
	k := c.kernel.Compiled
	if k == nil || !k.hasOutputs || c.Err() != nil {
		return nil
	}
	uses := c.AppendUses(make([]memory.Use, 0, inlineObjects))
	var others []memory.Use
	for n, use := range uses {
		i := c.argumentOf(n)
		area := outcome.Area{Start: use.Address, End: use.Address + uint64(use.Size)}
		if i >= 0 && k.Params[i].Out && use.Rows == nil && outcome.HasFailed(use.Lifetime.Contents(), area) {
			failed = append(failed, use.Region)
		}
	}
	for n := 0; failed != nil && n < len(uses); n++ {
		if i := c.argumentOf(n); i < 0 || !k.Params[i].Out {
			others = append(others, uses[n])
		}
	}
	return slices.DeleteFunc(failed, func(r memory.Region) bool {
		return slices.ContainsFunc(others, func(other memory.Use) bool {
			return other.Address < r.Address+uint64(r.Size) && r.Address < other.Address+uint64(other.Size)
		})
	})
}

// argumentOf returns the index of the argument for use number n of [Call.AppendUses], or -1 if it is no argument.
func (c *Call) argumentOf(n int) int {
	if e := c.extra; e != nil && e.pointers != nil {
		if n < len(e.places) {
			return e.places[n]
		}
		return -1
	}
	left := c.buffers
	for range n {
		left &= left - 1
	}
	if left == 0 {
		return -1
	}
	return bits.TrailingZeros64(left)
}
