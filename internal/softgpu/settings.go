package softgpu

import (
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu/machine"
)

// settings size a context's caches and buffers on hardware. Here they are
// checked and reported, and only the size of the heap has an effect.
type settings struct {
	limits map[driver.Limit]uint64
	cache  driver.FuncCache
}

func defaultSettings() settings {
	return settings{limits: map[driver.Limit]uint64{
		driver.LimitStackSize:                    1 << 10,
		driver.LimitPrintfFIFOSize:               1 << 20,
		driver.LimitMallocHeapSize:               8 << 20,
		driver.LimitDevRuntimePendingLaunchCount: 2048,
		driver.LimitMaxL2FetchGranularity:        64,
		driver.LimitPersistingL2CacheSize:        0,
	}}
}

func (s *settings) limit(limit driver.Limit) (uint64, error) {
	value, ok := s.limits[limit]
	switch {
	case limit < 0 || limit >= driver.LimitMax:
		return 0, driver.ErrInvalidValue
	case !ok:
		return 0, driver.ErrUnsupportedLimit
	}
	return value, nil
}

// CtxGetLimit implements cuCtxGetLimit.
func (d *Driver) CtxGetLimit(scope driver.Context, limit driver.Limit) (uint64, error) {
	return inContext(d, scope, func(c *gpuContext) (uint64, error) { return c.limit(limit) })
}

// CtxSetLimit implements cuCtxSetLimit.
func (d *Driver) CtxSetLimit(scope driver.Context, limit driver.Limit, value uint64) error {
	const stackAlign, widestFetch = 16, 128
	return d.withContext(scope, func(c *gpuContext) error {
		_, err := c.limit(limit)
		switch {
		case err != nil:
			return err
		case limit == driver.LimitStackSize && value > machine.MaxStack,
			limit == driver.LimitMaxL2FetchGranularity && value > widestFetch,
			limit == driver.LimitPersistingL2CacheSize && value > maxPersistingCache:
			return driver.ErrInvalidValue
		case limit == driver.LimitStackSize:
			value = roundUp(value, stackAlign)
		}
		c.limits[limit] = value
		return nil
	})
}

func checkCache(config driver.FuncCache) error {
	if config < driver.FuncCachePreferNone || config > driver.FuncCachePreferEqual {
		return driver.ErrInvalidValue
	}
	return nil
}

func checkBanks(config driver.SharedConfig) error {
	if config < driver.SharedMemConfigDefaultBankSize || config > driver.SharedMemConfigEightByteBankSize {
		return driver.ErrInvalidValue
	}
	return nil
}

// CtxGetCacheConfig implements cuCtxGetCacheConfig.
func (d *Driver) CtxGetCacheConfig(scope driver.Context) (driver.FuncCache, error) {
	return inContext(d, scope, func(c *gpuContext) (driver.FuncCache, error) { return c.cache, nil })
}

// CtxSetCacheConfig implements cuCtxSetCacheConfig.
func (d *Driver) CtxSetCacheConfig(scope driver.Context, config driver.FuncCache) error {
	return d.withContext(scope, func(c *gpuContext) error {
		err := checkCache(config)
		if err == nil {
			c.cache = config
		}
		return err
	})
}

// CtxGetSharedMemConfig implements cuCtxGetSharedMemConfig. Banks have one size.
func (d *Driver) CtxGetSharedMemConfig(scope driver.Context) (driver.SharedConfig, error) {
	return inContext(d, scope, func(*gpuContext) (driver.SharedConfig, error) { return driver.SharedMemConfigFourByteBankSize, nil })
}

// CtxSetSharedMemConfig implements cuCtxSetSharedMemConfig.
func (d *Driver) CtxSetSharedMemConfig(scope driver.Context, config driver.SharedConfig) error {
	return d.withContext(scope, func(*gpuContext) error { return checkBanks(config) })
}

// CtxResetPersistingL2Cache implements cuCtxResetPersistingL2Cache.
func (d *Driver) CtxResetPersistingL2Cache(scope driver.Context) error {
	return d.withContext(scope, func(*gpuContext) error { return nil })
}

// FuncSetCacheConfig implements cuFuncSetCacheConfig.
func (d *Driver) FuncSetCacheConfig(_ driver.Context, h driver.Function, config driver.FuncCache) error {
	if _, err := d.function(h); err != nil {
		return err
	}
	return checkCache(config)
}

// FuncSetSharedMemConfig implements cuFuncSetSharedMemConfig.
func (d *Driver) FuncSetSharedMemConfig(_ driver.Context, h driver.Function, config driver.SharedConfig) error {
	if _, err := d.function(h); err != nil {
		return err
	}
	return checkBanks(config)
}
