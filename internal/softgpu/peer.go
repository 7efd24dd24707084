package softgpu

import (
	"cmp"

	"github.com/gustgpu/gust/cuda/driver"
)

// DeviceCanAccessPeer implements cuDeviceCanAccessPeer. Any two devices can.
func (d *Driver) DeviceCanAccessPeer(_ driver.Context, h, peer driver.Device) (int32, error) {
	return onDevice(d, h, func(*device) (int32, error) {
		_, err := d.device(peer)
		return truth[int32](err == nil && h != peer), err
	})
}

// DeviceGetP2PAttribute implements cuDeviceGetP2PAttribute.
func (d *Driver) DeviceGetP2PAttribute(scope driver.Context, attribute driver.DeviceP2PAttribute, h, peer driver.Device) (int32, error) {
	if can, err := d.DeviceCanAccessPeer(scope, h, peer); can == 0 {
		return 0, cmp.Or(err, error(driver.ErrInvalidDevice))
	}
	switch attribute {
	case driver.DeviceP2PAttributeAccessSupported, driver.DeviceP2PAttributeNativeAtomicSupported:
		return 1, nil
	case driver.DeviceP2PAttributePerformanceRank, driver.DeviceP2PAttributeCUDAArrayAccessSupported,
		driver.DeviceP2PAttributeOnlyPartialNativeAtomicSupported:
		return 0, nil
	}
	return 0, driver.ErrInvalidValue
}

// withPeer runs f, under the lock, on a call's context and on the other context that h names.
func (d *Driver) withPeer(scope, h driver.Context, f func(c, peer *gpuContext) error) error {
	return d.withContext(scope, func(c *gpuContext) error {
		peer, err := d.context(h)
		if err == nil {
			err = peer.usable()
		}
		if err != nil {
			return err
		}
		return f(c, peer)
	})
}

// setPeer decides whether the kernels of c may use the memory of peer.
func (c *gpuContext) setPeer(peer *gpuContext, enabled bool) {
	c.d.memory.mu.Lock()
	defer c.d.memory.mu.Unlock()
	c.peers[peer] = enabled
}

// CtxEnablePeerAccess implements cuCtxEnablePeerAccess.
func (d *Driver) CtxEnablePeerAccess(scope, h driver.Context, flags uint32) error {
	return d.withPeer(scope, h, func(c, peer *gpuContext) error {
		switch {
		case flags != 0:
			return driver.ErrInvalidValue
		case peer.device == c.device:
			return driver.ErrPeerAccessUnsupported
		case c.peers[peer]:
			return driver.ErrPeerAccessAlreadyEnabled
		}
		c.setPeer(peer, true)
		return nil
	})
}

// CtxDisablePeerAccess implements cuCtxDisablePeerAccess.
func (d *Driver) CtxDisablePeerAccess(scope, h driver.Context) error {
	return d.withPeer(scope, h, func(c, peer *gpuContext) error {
		if !c.peers[peer] {
			return driver.ErrPeerAccessNotEnabled
		}
		c.setPeer(peer, false)
		return nil
	})
}

// copyBetween is a transfer that names the contexts of its two sides. The addresses say where
// the memory is, so the contexts only have to exist. Copies need no peer access.
func (d *Driver) copyBetween(scope driver.Context, on driver.Stream, when timing, to, from driver.Context, dst, src endpoint, box extent) error {
	for _, h := range []driver.Context{to, from} {
		if err := d.withContext(cmp.Or(h, scope), func(*gpuContext) error { return nil }); err != nil {
			return err
		}
	}
	return d.transfer(scope, on, when, dst, src, box)
}

// MemcpyPeer implements cuMemcpyPeer.
func (d *Driver) MemcpyPeer(scope driver.Context, dst driver.DevicePtr, to driver.Context, src driver.DevicePtr, from driver.Context, size uint64) error {
	return d.copyBetween(scope, driver.StreamLegacy, synchronous, to, from, mapped(dst), mapped(src), extent{size, 1, 1})
}

// MemcpyPeerAsync implements cuMemcpyPeerAsync.
func (d *Driver) MemcpyPeerAsync(scope driver.Context, dst driver.DevicePtr, to driver.Context, src driver.DevicePtr, from driver.Context, size uint64, on driver.Stream) error {
	return d.copyBetween(scope, on, asynchronous, to, from, mapped(dst), mapped(src), extent{size, 1, 1})
}

func (d *Driver) copyPeerBox(scope driver.Context, on driver.Stream, when timing, p *driver.Memcpy3DPeer) error {
	if p == nil || p.SrcLOD != 0 || p.DstLOD != 0 {
		return driver.ErrInvalidValue
	}
	return d.copyBetween(scope, on, when, p.DstContext, p.SrcContext,
		endpoint{p.DstMemoryType, p.DstHost, p.DstDevice, p.DstArray, p.DstXInBytes, p.DstY, p.DstZ, p.DstPitch, p.DstHeight},
		endpoint{p.SrcMemoryType, p.SrcHost, p.SrcDevice, p.SrcArray, p.SrcXInBytes, p.SrcY, p.SrcZ, p.SrcPitch, p.SrcHeight},
		extent{p.WidthInBytes, p.Height, p.Depth})
}

// Memcpy3DPeer implements cuMemcpy3DPeer.
func (d *Driver) Memcpy3DPeer(scope driver.Context, p *driver.Memcpy3DPeer) error {
	return d.copyPeerBox(scope, driver.StreamLegacy, synchronous, p)
}

// Memcpy3DPeerAsync implements cuMemcpy3DPeerAsync.
func (d *Driver) Memcpy3DPeerAsync(scope driver.Context, p *driver.Memcpy3DPeer, on driver.Stream) error {
	return d.copyPeerBox(scope, on, asynchronous, p)
}
