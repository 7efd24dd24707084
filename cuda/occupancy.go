package cuda

import (
	"cmp"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/launch"
)

// KernelInfo describes a kernel as it was compiled for its device.
type KernelInfo struct {
	_ [0]func()

	MaxThreadsPerBlock int
	Registers          int // of each thread
	// These count bytes.
	Local, Constant, StaticShared, MaxDynamicShared int
	// PTX and Binary are the compute capabilities that its code was made for.
	PTX, Binary Version
}

// Info describes the kernel.
func (k *Kernel) Info() (KernelInfo, error) {
	return asking("describe "+k.Name(), k.common().Lifetime, func() (KernelInfo, error) {
		info := KernelInfo{MaxThreadsPerBlock: k.common().Limits.Threads, MaxDynamicShared: k.common().Limits.Shared}
		var ptx, binary int
		err := k.inner().Read(map[driver.FunctionAttribute]*int{
			driver.FuncAttributeNumRegs:         &info.Registers,
			driver.FuncAttributeLocalSizeBytes:  &info.Local,
			driver.FuncAttributeConstSizeBytes:  &info.Constant,
			driver.FuncAttributeSharedSizeBytes: &info.StaticShared,
			driver.FuncAttributePTXVersion:      &ptx,
			driver.FuncAttributeBinaryVersion:   &binary,
		})
		info.PTX, info.Binary = Version{ptx / 10, ptx % 10}, Version{binary / 10, binary % 10}
		return info, err
	})
}

// SetCachePreference overrides the context's preference for this kernel.
func (k *Kernel) SetCachePreference(p CachePreference) error {
	return setting("set the cache preference of "+k.Name(), k.common().Lifetime, cachePreferences, p, func(config driver.FuncCache) error {
		return k.inner().Each(func(f driver.Function) error { return k.inner().Context().Lib.FuncSetCacheConfig(f, config) })
	})
}

// SetSharedCarveout is a finer [Kernel.SetCachePreference]: it asks for a
// percentage of the most shared memory that a multiprocessor can have. With -1
// the driver chooses.
func (k *Kernel) SetSharedCarveout(percent int) error {
	return fail("set the carveout of "+k.Name(), k.common().Lifetime, holding(k.common().Lifetime, func() error {
		if percent < -1 || percent > 100 {
			return failure.Invalidf("%d is no percentage; give 0 to 100, or -1", percent)
		}
		return k.inner().Each(func(f driver.Function) error {
			return k.inner().Context().Lib.FuncSetAttribute(f, driver.FuncAttributePreferredSharedMemoryCarveout, int32(percent))
		})
	}))
}

// shape checks config, and readies k for it.
func (k *Kernel) shape(config launch.Config) (shape kernelcall.Shape, err error) {
	if err := (*kernelcall.Config)(&config).Resolve(&k.common().Limits, &shape); err != nil {
		return shape, err
	}
	return shape, k.inner().AllowShared(shape.Shared)
}

// Occupancy returns how many blocks of that many threads, and with that much
// dynamic shared memory, one multiprocessor can run at once.
func (k *Kernel) Occupancy(threads, shared int) (blocks int, err error) {
	return asking("find the occupancy of "+k.Name(), k.common().Lifetime, func() (int, error) {
		if err := k.common().CheckBlock(threads, shared); err != nil {
			return 0, err
		}
		return k.inner().Occupancy(threads, shared)
	})
}

// SuggestBlock returns the size of block that keeps the most threads running,
// given its dynamic shared memory, and the number of such blocks that fill the
// device. [launch.Over] chooses in the same way, among blocks of up to 256 threads.
func (k *Kernel) SuggestBlock(shared int) (threads, blocks int, err error) {
	err = holding(k.common().Lifetime, func() error {
		if _, err := k.shape(launch.Over(1).Shared(shared)); err != nil {
			return err
		}
		limits := &k.common().Limits
		_, block, err := k.inner().Context().Lib.OccupancyMaxPotentialBlockSize(k.Handle(), 0, uint64(shared), int32(limits.Threads))
		if err != nil {
			return err
		}
		threads = cmp.Or(limits.Required[0]*limits.Required[1]*limits.Required[2], int(block))
		blocks, err = k.inner().Occupancy(threads, shared)
		blocks *= k.inner().Context().Device.Info().Multiprocessors
		return err
	})
	return threads, blocks, fail("suggest a block for "+k.Name(), k.common().Lifetime, err)
}

// MaxClusters returns how many clusters of a launch the device can run at once.
func (k *Kernel) MaxClusters(config launch.Config, cluster [3]int) (int, error) {
	return asking("count the clusters of "+k.Name(), k.common().Lifetime, func() (int, error) {
		shape, err := k.shape(config)
		if err != nil {
			return 0, err
		}
		attributes, err := (&LaunchOptions{Cluster: cluster}).attributes(k.inner().Context(), &shape)
		if err != nil {
			return 0, err
		}
		var native driver.LaunchConfig
		attributes.Configure(&native, &shape)
		n, err := k.inner().Context().Lib.OccupancyMaxActiveClusters(k.Handle(), &native)
		return int(n), err
	})
}
