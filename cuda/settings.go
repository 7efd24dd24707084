package cuda

import (
	"cmp"
	"context"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
)

// ContextInfo describes a context.
type ContextInfo struct {
	ContextOptions
	Primary  bool
	Borrowed bool
	// API is the version of the driver's interface that created the context.
	API Version
	// HighestPriority is the lowest number that a stream's Priority can have.
	HighestPriority int
}

// Info describes the context.
func (cu *Context) Info() (ContextInfo, error) {
	return asking("describe", cu.lifetime, func() (ContextInfo, error) {
		lib := cu.core.Lib
		flags, err1 := lib.CtxGetFlags()
		version, err2 := lib.CtxGetApiVersion(cu.core.Native)
		_, highest, err3 := lib.CtxGetStreamPriorityRange()
		return ContextInfo{
			ContextOptions: ContextOptions{
				Scheduling:      constantOf[Scheduling](schedulingFlags, flags&driver.CtxSchedMask),
				KeepLocalMemory: flags&driver.CtxLmemResizeToMax != 0,
			},
			Primary: cu.device.isPrimary(cu.core.Native), Borrowed: cu.borrowed,
			API: versionOf(int(version)), HighestPriority: int(highest),
		}, cmp.Or(err1, err2, err3)
	})
}

// Limit is a resource of a context whose size can be set.
type Limit uint8

// The limits.
const (
	LimitStack           Limit = iota // bytes of stack for each thread
	LimitPrintf                       // bytes that buffer the kernels' printf
	LimitHeap                         // bytes for the kernels' malloc
	LimitSyncDepth                    // levels of nested launches that can wait, before compute capability 9.0
	LimitPendingLaunches              // launches that kernels have made and that have not finished
	LimitL2Fetch                      // bytes that the L2 cache fetches at a time
	LimitPersistingL2                 // bytes of the L2 cache for an [AccessWindow]
)

func (l Limit) String() string {
	return nameOf(l, "stack", "printf", "heap", "sync depth", "pending launches", "L2 fetch", "persisting L2")
}

var limits = []driver.Limit{
	driver.LimitStackSize, driver.LimitPrintfFIFOSize, driver.LimitMallocHeapSize, driver.LimitDevRuntimeSyncDepth,
	driver.LimitDevRuntimePendingLaunchCount, driver.LimitMaxL2FetchGranularity, driver.LimitPersistingL2CacheSize,
}

// Limit returns the value of a limit.
func (cu *Context) Limit(limit Limit) (value int, err error) {
	err = setting("read a limit", cu.lifetime, limits, limit, func(limit driver.Limit) error {
		n, err := cu.core.Lib.CtxGetLimit(limit)
		value = int(n)
		return err
	})
	return value, err
}

// SetLimit sets a limit, which the driver may round. It may wait for the context's
// pending work and captures, so set limits before the work starts.
func (cu *Context) SetLimit(limit Limit, value int) error {
	return setting("set a limit", cu.lifetime, limits, limit, func(limit driver.Limit) error {
		if value < 0 {
			return failure.Invalidf("%d is negative", value)
		}
		if err := checkOutsideCapture(); err != nil {
			return err
		}
		err := cu.core.Captures.Alone(context.Background(), func() error { return cu.core.Lib.CtxSetLimit(limit, uint64(value)) })
		return hint(err, driver.ErrInvalidValue, "check its range, and set those of printf and malloc before a kernel uses them")
	})
}

// CachePreference says how a multiprocessor should divide its memory between the
// L1 cache and shared memory. The driver may ignore it.
type CachePreference uint8

// The preferences.
const (
	CacheNone CachePreference = iota
	CacheShared
	CacheL1
	CacheEqual
)

func (p CachePreference) String() string { return nameOf(p, "none", "shared", "L1", "equal") }

var cachePreferences = []driver.FuncCache{driver.FuncCachePreferNone, driver.FuncCachePreferShared, driver.FuncCachePreferL1, driver.FuncCachePreferEqual}

// CachePreference returns the preference for kernels that have none of their own.
func (cu *Context) CachePreference() (CachePreference, error) {
	return asking("read the cache preference", cu.lifetime, func() (CachePreference, error) {
		config, err := cu.core.Lib.CtxGetCacheConfig()
		return constantOf[CachePreference](cachePreferences, config), err
	})
}

// SetCachePreference sets the preference for kernels that have none of their own.
func (cu *Context) SetCachePreference(p CachePreference) error {
	return setting("set the cache preference", cu.lifetime, cachePreferences, p, cu.core.Lib.CtxSetCacheConfig)
}

// BankSize is the width of a bank of shared memory. Devices from compute
// capability 5.0 on have four bytes, whatever is asked.
type BankSize uint8

// The sizes of a bank.
const (
	BankDefault BankSize = iota
	BankFourBytes
	BankEightBytes
)

func (b BankSize) String() string { return nameOf(b, "default", "four bytes", "eight bytes") }

var bankSizes = []driver.SharedConfig{driver.SharedMemConfigDefaultBankSize, driver.SharedMemConfigFourByteBankSize, driver.SharedMemConfigEightByteBankSize}

// BankSize returns the width of the banks of shared memory.
func (cu *Context) BankSize() (BankSize, error) {
	return asking("read the bank size", cu.lifetime, func() (BankSize, error) {
		config, err := cu.core.Lib.CtxGetSharedMemConfig() //nolint:staticcheck // deprecated, and without a successor
		return constantOf[BankSize](bankSizes, config), err
	})
}

// SetBankSize asks for a width of the banks of shared memory.
func (cu *Context) SetBankSize(size BankSize) error {
	return setting("set the bank size", cu.lifetime, bankSizes, size, cu.core.Lib.CtxSetSharedMemConfig) //nolint:staticcheck // deprecated, and without a successor
}

// ResetPersistingL2 makes the lines that an [AccessWindow] left in the L2 cache
// ordinary again.
func (cu *Context) ResetPersistingL2() error {
	return fail("reset the L2 cache", cu, holding(cu.lifetime, cu.core.Lib.CtxResetPersistingL2Cache))
}
