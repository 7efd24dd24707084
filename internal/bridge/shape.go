package bridge

import (
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/kernelcall"
)

// SetShape makes c a launch of that shape on a stream.
func SetShape(c *driver.LaunchConfig, shape *kernelcall.Shape, stream driver.Stream) {
	g, b := &shape.Grid, &shape.Block
	c.GridDimX, c.GridDimY, c.GridDimZ, c.BlockDimX, c.BlockDimY, c.BlockDimZ = g[0], g[1], g[2], b[0], b[1], b[2]
	c.SharedMemBytes, c.Stream = shape.Shared, stream
}
