package cuda

import (
	"cmp"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/launch"
)

// StreamInfo describes a stream.
type StreamInfo struct {
	_ [0]func()

	StreamOptions
	Scheduling Scheduling
	// WindowAddress, WindowSize and HitRatio are those of its [AccessWindow]. The
	// size counts bytes, and is 0 if it has none.
	WindowAddress driver.DevicePtr
	WindowSize    int
	HitRatio      float32
}

var syncPolicies = []driver.SynchronizationPolicy{driver.SyncPolicyAuto, driver.SyncPolicySpin, driver.SyncPolicyYield, driver.SyncPolicyBlockingSync}

// Info describes the stream as the driver has it, which suits a wrapped one too.
func (s *Stream) Info() (StreamInfo, error) {
	return asking("describe", s.lifetime, func() (StreamInfo, error) {
		lib := s.core.Lib
		flags, err1 := lib.StreamGetFlags(s.handle)
		priority, err2 := lib.StreamGetPriority(s.handle)
		policy, err3 := lib.StreamGetAttribute(s.handle, driver.LaunchAttributeSynchronizationPolicy)
		value, err4 := lib.StreamGetAttribute(s.handle, driver.LaunchAttributeAccessPolicyWindow)
		window := value.AccessPolicyWindow()
		return StreamInfo{
			StreamOptions: StreamOptions{Blocking: flags&driver.StreamNonBlocking == 0, Priority: int(priority)},
			Scheduling:    constantOf[Scheduling](syncPolicies, *policy.SyncPolicy()),
			WindowAddress: window.BasePtr, WindowSize: int(window.NumBytes), HitRatio: window.HitRatio,
		}, cmp.Or(err1, err2, err3, err4)
	})
}

// SetScheduling sets how foreign code waits for the stream.
func (s *Stream) SetScheduling(scheduling Scheduling) error {
	return setting("set the scheduling", s.lifetime, syncPolicies, scheduling, func(policy driver.SynchronizationPolicy) error {
		var value driver.StreamAttrValue
		*value.SyncPolicy() = policy
		return s.core.Lib.StreamSetAttribute(s.handle, driver.LaunchAttributeSynchronizationPolicy, &value)
	})
}

// AccessWindow is memory that should stay in the part of the L2 cache that
// [LimitPersistingL2] sets aside. It is only a hint, and keeps nothing alive.
type AccessWindow struct {
	_ [0]func()

	Memory launch.Memory
	// HitRatio is the share of Memory that stays, from 0 to 1. The rest is the
	// first to be evicted.
	HitRatio float32
}

// SetAccessWindow applies a window to the later kernels of s. Nil removes it.
func (s *Stream) SetAccessWindow(w *AccessWindow) error {
	return fail("set the access window", s, s.submit(func(seq uint64) error {
		var value driver.StreamAttrValue
		if w != nil {
			r := memory.RegionOf(w.Memory)
			if r.Err != nil {
				return r.Err
			}
			if isTextureOrSurface(w.Memory) {
				return failure.Invalidf("%v has no address; give the buffer that it reads", r)
			}
			if err := s.use(r.Lifetime, seq); err != nil {
				return err
			}
			most, err := s.core.Lib.DeviceGetAttribute(driver.DeviceAttributeMaxAccessPolicyWindowSize, s.cu.device.Handle())
			switch {
			case err != nil:
				return err
			case r.Size > int(most):
				return failure.Invalidf("the window has %d bytes, and the device allows %d; give a view", r.Size, most)
			case !(w.HitRatio >= 0 && w.HitRatio <= 1):
				return failure.Invalidf("the HitRatio is %v; give one from 0 to 1", w.HitRatio)
			}
			*value.AccessPolicyWindow() = driver.AccessPolicyWindow{
				BasePtr: driver.DevicePtr(r.Address), NumBytes: uint64(r.Size), HitRatio: w.HitRatio,
				HitProp: driver.AccessPropertyPersisting, MissProp: driver.AccessPropertyStreaming,
			}
		}
		return s.core.Lib.StreamSetAttribute(s.handle, driver.LaunchAttributeAccessPolicyWindow, &value)
	}))
}

// CopyAttributes gives s the scheduling and the access window of another stream
// of its context.
func (s *Stream) CopyAttributes(from *Stream) error {
	return fail("copy a stream's attributes", s, s.submit(func(uint64) error {
		if from == nil {
			return failure.Nil("stream")
		}
		if from.core != s.core {
			return errForeign(from.lifetime)
		}
		return holding(from.lifetime, func() error { return s.core.Lib.StreamCopyAttributes(s.handle, from.handle) })
	}))
}
