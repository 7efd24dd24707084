package hip

import (
	"errors"
	"sync"

	"github.com/gustgpu/gust/internal/backend"
	api "github.com/gustgpu/gust/internal/native/hipapi"
)

// prefetcher is a stream that takes nothing but prefetches. In ROCm 6, hipMemPrefetchAsync
// returns only when its stream's earlier work has ended and the pages have moved.
type prefetcher struct {
	sync.Mutex
	stream api.Stream // 0 before the first prefetch
}

func (d *device) Prefetch(op *backend.Op) error {
	p := &d.prefetcher
	p.Lock()
	defer p.Unlock()
	return d.do(func() (err error) {
		if p.stream == 0 {
			p.stream, err = d.lib.StreamCreateWithPriority(api.StreamNonBlocking, 0)
		}
		if err != nil {
			return err
		}
		if err := d.lib.MemPrefetchAsync(op.Dst.Address, uint64(op.Size), d.location(op.ToHost), p.stream); err != nil {
			return asHint(err)
		}
		return d.lib.StreamSynchronize(p.stream)
	})
}

// asHint drops the errors with which a system that cannot migrate pages answers a
// prefetch or advice.
func asHint(err error) error {
	if errors.Is(err, api.ErrInvalidValue) || errors.Is(err, api.ErrNotSupported) {
		return nil
	}
	return err
}

func (d *device) location(host bool) int32 {
	if host {
		return api.CPUDeviceID
	}
	return d.ordinal
}

// advise takes effect at once, as HIP's advice is not ordered by a stream.
func (d *device) advise(address, size uint64, advice backend.Advice) error {
	switch advice {
	case backend.ReadMostly:
		return d.lib.MemAdvise(address, size, api.MemAdviseSetReadMostly, d.ordinal)
	case backend.PreferredOnDevice, backend.PreferredOnHost:
		return d.lib.MemAdvise(address, size, api.MemAdviseSetPreferredLocation, d.location(advice == backend.PreferredOnHost))
	}
	return errors.Join(
		d.lib.MemAdvise(address, size, api.MemAdviseUnsetReadMostly, d.ordinal),
		d.lib.MemAdvise(address, size, api.MemAdviseUnsetPreferredLocation, d.ordinal))
}
