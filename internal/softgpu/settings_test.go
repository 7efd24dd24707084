package softgpu_test

import (
	"testing"

	"github.com/gustgpu/gust/cuda/driver"
)

func TestLimits(t *testing.T) {
	r := newRig(t).sibling()
	for limit, values := range map[driver.Limit]struct{ initial, set, want uint64 }{
		driver.LimitStackSize:                    {1024, 2049, 2064},
		driver.LimitMallocHeapSize:               {8 << 20, 16 << 20, 16 << 20},
		driver.LimitDevRuntimePendingLaunchCount: {2048, 4096, 4096},
		driver.LimitMaxL2FetchGranularity:        {64, 32, 32},
	} {
		equal(r, "the initial limit", must(r.CtxGetLimit(limit)), values.initial)
		r.expect(r.CtxSetLimit(limit, values.set), nil)
		equal(r, "the new limit", must(r.CtxGetLimit(limit)), values.want)
	}
	r.expect(r.CtxSetLimit(driver.LimitPrintfFIFOSize, 32<<20), nil)
	equal(r, "a large enough buffer", must(r.CtxGetLimit(driver.LimitPrintfFIFOSize)) >= 32<<20, true)
	r.expect(errorOf(r.CtxGetLimit(driver.LimitDevRuntimeSyncDepth)), driver.ErrUnsupportedLimit)
	r.expect(r.CtxSetLimit(driver.LimitDevRuntimeSyncDepth, 4), driver.ErrUnsupportedLimit)
	r.invalid(errorOf(r.CtxGetLimit(99)))
	r.invalid(r.CtxSetLimit(driver.LimitStackSize, 1<<20))
	r.invalid(r.CtxSetLimit(driver.LimitMaxL2FetchGranularity, 256))
	r.invalid(r.CtxSetLimit(driver.LimitPersistingL2CacheSize, 1<<30))
	r.expect(r.CtxResetPersistingL2Cache(), nil)
}

func TestCacheConfig(t *testing.T) {
	r := newRig(t).sibling()
	equal(r, "the initial preference", must(r.CtxGetCacheConfig()), driver.FuncCachePreferNone)
	r.ok(r.CtxSetCacheConfig(driver.FuncCachePreferL1))
	r.invalid(r.CtxSetCacheConfig(9))
	equal(r, "the preference", must(r.CtxGetCacheConfig()), driver.FuncCachePreferL1)
	r.ok(r.CtxSetSharedMemConfig(driver.SharedMemConfigEightByteBankSize))                         //nolint:staticcheck // the driver still has it
	r.invalid(r.CtxSetSharedMemConfig(9))                                                          //nolint:staticcheck // the driver still has it
	equal(r, "the banks", must(r.CtxGetSharedMemConfig()), driver.SharedMemConfigFourByteBankSize) //nolint:staticcheck // the driver still has it
	f := r.kernel("count")
	r.ok(r.FuncSetCacheConfig(f, driver.FuncCachePreferShared))
	r.invalid(r.FuncSetCacheConfig(f, 9))
	equal(r, "the constant memory", must(r.FuncGetAttribute(driver.FuncAttributeConstSizeBytes, f)), 4)
}

func TestStreamAttributes(t *testing.T) {
	r := newRig(t)
	s, other := r.stream(), r.stream()
	get := func(s driver.Stream, id driver.StreamAttrID) *driver.StreamAttrValue {
		return new(must(r.StreamGetAttribute(s, id)))
	}
	equal(r, "the initial policy", *get(s, driver.LaunchAttributeSynchronizationPolicy).SyncPolicy(), -1)
	equal(r, "the initial domains", *get(s, driver.LaunchAttributeMemSyncDomainMap).MemSyncDomainMap(), driver.LaunchMemSyncDomainMap{Remote: 1})

	var window driver.StreamAttrValue
	*window.AccessPolicyWindow() = driver.AccessPolicyWindow{BasePtr: r.alloc(4096), NumBytes: 4096, HitRatio: 0.5, HitProp: driver.AccessPropertyPersisting}
	r.ok(r.StreamSetAttribute(s, driver.LaunchAttributeAccessPolicyWindow, &window))
	r.ok(r.StreamSetAttribute(s, driver.LaunchAttributeSynchronizationPolicy, numeric(int32(driver.SyncPolicyYield))))
	r.ok(r.StreamSetAttribute(s, driver.LaunchAttributePriority, numeric(-100)))
	r.ok(r.StreamCopyAttributes(other, s))
	for _, s := range []driver.Stream{s, other} {
		equal(r, "the window", *get(s, driver.LaunchAttributeAccessPolicyWindow).AccessPolicyWindow(), *window.AccessPolicyWindow())
		equal(r, "the policy", *get(s, driver.LaunchAttributeSynchronizationPolicy).SyncPolicy(), driver.SyncPolicyYield)
		equal(r, "the priority", must(r.StreamGetPriority(s)), -5)
	}

	window.AccessPolicyWindow().HitRatio = 2
	r.invalid(r.StreamSetAttribute(s, driver.LaunchAttributeAccessPolicyWindow, &window))
	r.invalid(r.StreamSetAttribute(s, driver.LaunchAttributeSynchronizationPolicy, numeric(9)))
	r.invalid(r.StreamSetAttribute(s, driver.LaunchAttributeMemSyncDomain, numeric(9)))
	r.invalid(r.StreamSetAttribute(s, driver.LaunchAttributeCooperative, numeric(1)))
	r.invalid(errorOf(r.StreamGetAttribute(s, driver.LaunchAttributeCooperative)))
	r.invalid(r.StreamCopyAttributes(r.sibling().stream(), s))
	equal(r, "different numbers", must(r.StreamGetId(s)) != must(r.StreamGetId(other)), true)
}

func TestOccupancy(t *testing.T) {
	r := newRig(t)
	f := r.kernel("tiled")
	for _, tt := range []struct {
		block  int32
		shared uint64
		want   int32
	}{{1, 0, 32}, {96, 0, 21}, {1024, 0, 2}, {1025, 0, 0}, {32, 16 << 10, 12}, {32, 31300, 6}, {32, 64 << 10, 0}} {
		blocks, err := r.OccupancyMaxActiveBlocksPerMultiprocessor(f, tt.block, tt.shared)
		r.expect(err, nil)
		equal(r, "the blocks", blocks, tt.want)
	}
	r.invalid(errorOf(r.OccupancyMaxActiveBlocksPerMultiprocessor(f, 0, 0)))
	for blocks, want := range map[int32]uint64{1: 47 << 10, 7: 32256, 32: 6272} {
		equal(r, "the shared memory left", must(r.OccupancyAvailableDynamicSMemPerBlock(f, blocks, 32)), want)
	}
	r.invalid(errorOf(r.OccupancyAvailableDynamicSMemPerBlock(f, 3, 1024)))
}
