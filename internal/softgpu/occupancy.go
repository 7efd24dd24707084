package softgpu

import "github.com/gustgpu/gust/cuda/driver"

// OccupancyMaxPotentialBlockSize implements cuOccupancyMaxPotentialBlockSize,
// without the callback, which would be C. Of the block sizes that keep the most
// threads resident, it picks the largest.
func (d *Driver) OccupancyMaxPotentialBlockSize(_ driver.Context, h driver.Function, callback driver.OccupancyB2DSize, dynamicShared uint64, limit int32) (minGrid, block int32, err error) {
	f, err := d.function(h)
	switch {
	case err != nil:
		return 0, 0, err
	case callback != 0:
		return 0, 0, lacking("a callback for the size of shared memory")
	case limit < 0:
		return 0, 0, driver.ErrInvalidValue
	case limit == 0 || int(limit) > f.kernel.MaxThreads:
		limit = int32(f.kernel.MaxThreads)
	}
	var best int32
	for warps := (limit + warpSize - 1) / warpSize; warps > 0; warps-- {
		size := min(warps*warpSize, limit)
		blocks := f.residentBlocks(size, dynamicShared)
		if blocks > 0 && blocks*size > best*block {
			best, block = blocks, size
		}
	}
	return best * multiprocessors(), block, nil
}

// residentBlocks returns how many blocks one multiprocessor would hold.
func (f *function) residentBlocks(threads int32, dynamicShared uint64) int32 {
	if int(threads) > f.kernel.MaxThreads || dynamicShared > uint64(f.maxDynamicShared) {
		return 0
	}
	warps := (threads + warpSize - 1) / warpSize
	shared := int32(roundUp(uint64(f.kernel.SharedSize)+dynamicShared+reservedSharedPerBlock, sharedUnit))
	return min(maxBlocksPerMultiprocessor, maxThreadsPerMultiprocessor/(warps*warpSize), sharedPerMultiprocessor/shared)
}

// OccupancyMaxActiveBlocksPerMultiprocessor implements cuOccupancyMaxActiveBlocksPerMultiprocessor.
func (d *Driver) OccupancyMaxActiveBlocksPerMultiprocessor(_ driver.Context, h driver.Function, block int32, dynamicShared uint64) (int32, error) {
	f, err := d.function(h)
	switch {
	case err != nil:
		return 0, err
	case block <= 0:
		return 0, driver.ErrInvalidValue
	}
	return f.residentBlocks(block, dynamicShared), nil
}

// OccupancyMaxActiveBlocksPerMultiprocessorWithFlags implements
// cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags.
func (d *Driver) OccupancyMaxActiveBlocksPerMultiprocessorWithFlags(scope driver.Context, h driver.Function, block int32, dynamicShared uint64, flags uint32) (int32, error) {
	if flags > driver.OccupancyDisableCachingOverride {
		return 0, driver.ErrInvalidValue
	}
	return d.OccupancyMaxActiveBlocksPerMultiprocessor(scope, h, block, dynamicShared)
}

// OccupancyMaxPotentialBlockSizeWithFlags implements cuOccupancyMaxPotentialBlockSizeWithFlags.
func (d *Driver) OccupancyMaxPotentialBlockSizeWithFlags(scope driver.Context, h driver.Function, callback driver.OccupancyB2DSize, dynamicShared uint64, limit int32, flags uint32) (minGrid, block int32, err error) {
	if flags > driver.OccupancyDisableCachingOverride {
		return 0, 0, driver.ErrInvalidValue
	}
	return d.OccupancyMaxPotentialBlockSize(scope, h, callback, dynamicShared, limit)
}

// OccupancyAvailableDynamicSMemPerBlock implements cuOccupancyAvailableDynamicSMemPerBlock.
func (d *Driver) OccupancyAvailableDynamicSMemPerBlock(_ driver.Context, h driver.Function, blocks, block int32) (uint64, error) {
	f, err := d.function(h)
	switch {
	case err != nil:
		return 0, err
	case blocks <= 0 || block <= 0 || blocks > f.residentBlocks(block, 0):
		return 0, driver.ErrInvalidValue
	}
	share := sharedPerMultiprocessor / blocks / sharedUnit * sharedUnit
	// The driver does not take off what it reserves for each block.
	return uint64(min(f.maxDynamicShared, share-int32(f.kernel.SharedSize))), nil
}
