package softgpu

import (
	"cmp"
	"maps"

	"github.com/gustgpu/gust/cuda/driver"
)

// hints holds the attributes of a stream or a launch that steer hardware's
// caches and scheduler. Here they are only reported. A set is never changed, so
// it is shared freely.
type hints map[driver.LaunchAttributeID]driver.LaunchAttributeValue

const syncDomains = 4

// defaultHints has an entry for every hint.
var defaultHints = func() hints {
	var policy, domains, carveout driver.LaunchAttributeValue
	*policy.SyncPolicy() = -1 // the driver's value for "not set", which has no constant
	domains.MemSyncDomainMap().Remote = 1
	*carveout.Priority() = driver.SharedMemCarveoutDefault
	return hints{
		driver.LaunchAttributeAccessPolicyWindow:            {},
		driver.LaunchAttributePriority:                      {},
		driver.LaunchAttributeMemSyncDomain:                 {},
		driver.LaunchAttributeMemSyncDomainMap:              domains,
		driver.LaunchAttributeSynchronizationPolicy:         policy,
		driver.LaunchAttributePreferredSharedMemoryCarveout: carveout,
	}
}()

func (h hints) get(id driver.LaunchAttributeID) (driver.LaunchAttributeValue, error) {
	value, ok := h[id]
	if !ok {
		return value, driver.ErrInvalidValue
	}
	return value, nil
}

func (h hints) priority() int32 {
	value := h[driver.LaunchAttributePriority]
	return *value.Priority()
}

// with returns h with one hint changed, or h itself and an error.
func (h hints) with(id driver.LaunchAttributeID, value driver.LaunchAttributeValue) (hints, error) {
	valid := true
	switch id {
	case driver.LaunchAttributePriority:
		*value.Priority() = min(max(*value.Priority(), greatestPriority), leastPriority)
	case driver.LaunchAttributeAccessPolicyWindow:
		w := value.AccessPolicyWindow()
		valid = w.NumBytes <= maxAccessWindow && w.HitRatio >= 0 && w.HitRatio <= 1 &&
			uint32(w.HitProp) <= uint32(driver.AccessPropertyPersisting) && uint32(w.MissProp) < uint32(driver.AccessPropertyPersisting)
	case driver.LaunchAttributeSynchronizationPolicy:
		valid = *value.SyncPolicy() >= driver.SyncPolicyAuto && *value.SyncPolicy() <= driver.SyncPolicyBlockingSync
	case driver.LaunchAttributeMemSyncDomain:
		valid = uint32(*value.MemSyncDomain()) <= uint32(driver.LaunchMemSyncDomainRemote)
	case driver.LaunchAttributeMemSyncDomainMap:
		valid = max(value.MemSyncDomainMap().Default, value.MemSyncDomainMap().Remote) < syncDomains
	case driver.LaunchAttributePreferredSharedMemoryCarveout:
		valid = validCarveout(int32(*value.SharedMemCarveout()))
	default:
		valid = false
	}
	if !valid {
		return h, driver.ErrInvalidValue
	}
	h = maps.Clone(h)
	h[id] = value
	return h, nil
}

func validCarveout(percent int32) bool {
	return percent >= driver.SharedMemCarveoutDefault && percent <= driver.SharedMemCarveoutMaxShared
}

// StreamGetAttribute implements cuStreamGetAttribute.
func (d *Driver) StreamGetAttribute(scope driver.Context, h driver.Stream, id driver.StreamAttrID) (driver.StreamAttrValue, error) {
	current, err := inspectStream(d, scope, h, func(s *stream) hints { return s.hints })
	if err != nil || id == driver.LaunchAttributePreferredSharedMemoryCarveout {
		return driver.StreamAttrValue{}, cmp.Or[error](err, driver.ErrInvalidValue)
	}
	return current.get(id)
}

// StreamSetAttribute implements cuStreamSetAttribute.
func (d *Driver) StreamSetAttribute(scope driver.Context, h driver.Stream, id driver.StreamAttrID, value *driver.StreamAttrValue) error {
	return d.useStream(scope, h, func(s *stream) (err error) {
		if value == nil || id == driver.LaunchAttributePreferredSharedMemoryCarveout {
			return driver.ErrInvalidValue
		}
		s.hints, err = s.hints.with(id, *value)
		return err
	})
}

// StreamCopyAttributes implements cuStreamCopyAttributes.
func (d *Driver) StreamCopyAttributes(scope driver.Context, dst, src driver.Stream) error {
	return d.useStream(scope, dst, func(to *stream) error {
		from, err := d.stream(scope, src)
		switch {
		case err != nil:
			return err
		case from.ctx != to.ctx:
			return driver.ErrInvalidValue
		}
		to.hints = from.hints
		return nil
	})
}
