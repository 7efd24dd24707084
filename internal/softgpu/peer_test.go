package softgpu_test

import (
	"testing"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu"
)

func TestADeviceIsNotItsOwnPeer(t *testing.T) {
	r := newRig(t)
	other := r.sibling()
	equal(r, "its access", must(r.DeviceCanAccessPeer(0, 0)), 0)
	r.expect(errorOf(r.DeviceCanAccessPeer(0, 99)), driver.ErrInvalidDevice)
	r.expect(errorOf(r.DeviceGetP2PAttribute(driver.DeviceP2PAttributeAccessSupported, 0, 0)), driver.ErrInvalidDevice)
	r.expect(r.CtxDisablePeerAccess(other.cu), driver.ErrPeerAccessNotEnabled)
	r.expect(r.CtxEnablePeerAccess(other.cu, 0), driver.ErrPeerAccessUnsupported)
}

func (r *rig) copiesFrom(other *rig) {
	s, src, dst := r.stream(), upload(other, []uint32{1, 2, 3, 4}), upload(r, make([]uint32, 3))
	r.ok(r.MemcpyPeerAsync(dst, r.cu, src, other.cu, 4, s))
	r.ok(r.Memcpy3DPeerAsync(&driver.Memcpy3DPeer{
		SrcMemoryType: driver.MemoryTypeDevice, SrcDevice: src, SrcContext: other.cu, SrcXInBytes: 4, SrcPitch: 8, SrcHeight: 2,
		DstMemoryType: driver.MemoryTypeDevice, DstDevice: dst, DstContext: r.cu, DstY: 1, DstPitch: 4, DstHeight: 3,
		WidthInBytes: 4, Height: 2, Depth: 1,
	}, s))
	r.ok(r.sync(s))
	equalSlices(r, "the copied values", download[uint32](r, dst, 3), []uint32{1, 2, 4})
}

func TestCopiesNeedNoPeerAccess(t *testing.T) {
	r := newRig(t)
	r.copiesFrom(r.sibling())
	r = newSoftRig(t, softgpu.Options{Devices: 2})
	r.copiesFrom(r.peer())
}

// stores returns the outcome of a kernel's store to p.
func (r *rig) stores(p driver.DevicePtr) error {
	r.Helper()
	r.ok(r.launch(r.kernel("store"), 0, p, 7))
	err := r.sync(0)
	if r.faulted = r.faulted || err != nil; err == nil {
		equal(r, "the stored value", r.read(p), 7)
	}
	return err
}

// A GPU may let the access pass.
func TestKernelsCannotReachAnotherContext(t *testing.T) {
	r := newSoftRig(t, softgpu.Options{})
	r.faulted = true
	r.expect(r.stores(r.sibling().alloc(4)), driver.ErrIllegalAddress)
}

func TestKernelsNeedPeerAccess(t *testing.T) {
	enable := func(r, peer *rig) { r.ok(r.CtxEnablePeerAccess(peer.cu, 0)) }
	for name, tt := range map[string]struct {
		prepare func(r, peer *rig) driver.DevicePtr
		want    error
	}{
		"never enabled": {func(_, peer *rig) driver.DevicePtr { return peer.alloc(4) }, driver.ErrIllegalAddress},
		"enabled": {func(r, peer *rig) driver.DevicePtr {
			equal(r, "the ability", must(r.DeviceCanAccessPeer(0, 1)), 1)
			equal(r, "the attribute", must(r.DeviceGetP2PAttribute(driver.DeviceP2PAttributeAccessSupported, 0, 1)), 1)
			enable(r, peer)
			r.expect(r.CtxEnablePeerAccess(peer.cu, 0), driver.ErrPeerAccessAlreadyEnabled)
			return peer.alloc(4)
		}, nil},
		"enabled in reverse": {func(r, peer *rig) driver.DevicePtr {
			enable(peer, r)
			return peer.alloc(4)
		}, driver.ErrIllegalAddress},
		"disabled": {func(r, peer *rig) driver.DevicePtr {
			enable(r, peer)
			r.ok(r.CtxDisablePeerAccess(peer.cu))
			return peer.alloc(4)
		}, driver.ErrIllegalAddress},
		"the peer was destroyed": {func(r, peer *rig) driver.DevicePtr {
			enable(r, peer)
			r.ok(r.DevicePrimaryCtxRelease(1))
			return must(r.peer().MemAlloc(4))
		}, driver.ErrIllegalAddress},
		"a pool": {func(r, peer *rig) driver.DevicePtr {
			enable(r, peer)
			return must(peer.MemAllocAsync(4, 0))
		}, driver.ErrIllegalAddress},
		"a pool with access": {func(r, peer *rig) driver.DevicePtr {
			p := must(peer.MemAllocAsync(4, 0))
			r.ok(r.MemPoolSetAccess(must(r.DeviceGetMemPool(1)), &driver.MemAccessDesc{Location: onDevice(0), Flags: driver.MemAccessFlagsProtReadWrite}, 1))
			return p
		}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := newSoftRig(t, softgpu.Options{Devices: 2})
			r.faulted = tt.want != nil
			r.expect(r.stores(tt.prepare(r, r.peer())), tt.want)
		})
	}
}
