package softgpu

import (
	"slices"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
)

// advice holds the hints given for one page of managed memory. The pages are the host's
// and never move, so the hints are only reported back.
type advice struct {
	readMostly            bool
	preferred, prefetched driver.MemLocation
	// accessors is shared between pages, and so is never changed in place.
	accessors []driver.Device
}

// MemAllocManaged implements cuMemAllocManaged.
func (d *Driver) MemAllocManaged(scope driver.Context, size uint64, flags uint32) (driver.DevicePtr, error) {
	if flags != driver.MemAttachGlobal && flags != driver.MemAttachHost {
		return 0, driver.ErrInvalidValue
	}
	return d.acquire(scope, managedMemory, size, pageSize)
}

// pages returns the advice on the pages that a range of managed memory touches.
func (d *Driver) pages(p driver.DevicePtr, size uint64) ([]advice, error) {
	r, err := d.regionOf(uint64(p), size)
	if err != nil || size == 0 || r.kind != managedMemory {
		return nil, driver.ErrInvalidValue
	}
	if r.advice == nil {
		r.advice = make([]advice, roundUp(r.size, pageSize)/pageSize)
	}
	offset := uint64(p) - r.base
	return r.advice[offset/pageSize : roundUp(offset+size, pageSize)/pageSize], nil
}

// place checks a location for managed memory. The host is one NUMA node.
func (d *Driver) place(where driver.MemLocation) (driver.MemLocation, error) {
	switch where.Type {
	case driver.MemLocationTypeDevice:
		_, err := d.device(driver.Device(where.ID))
		return where, err
	case driver.MemLocationTypeHost:
		return locationOf(driver.DeviceCPU), nil
	case driver.MemLocationTypeHostNUMACurrent:
		return driver.MemLocation{Type: driver.MemLocationTypeHostNUMA}, nil
	case driver.MemLocationTypeHostNUMA:
		if where.ID == 0 {
			return where, nil
		}
	}
	return where, driver.ErrInvalidValue
}

// locationOf and ordinalOf convert to and from the older way to name a location.
func locationOf(h driver.Device) driver.MemLocation {
	if h == driver.DeviceCPU {
		return driver.MemLocation{Type: driver.MemLocationTypeHost, ID: int32(h)}
	}
	return driver.MemLocation{Type: driver.MemLocationTypeDevice, ID: int32(h)}
}

func ordinalOf(where driver.MemLocation) driver.Device {
	switch where.Type {
	case driver.MemLocationTypeInvalid:
		return driver.DeviceInvalid
	case driver.MemLocationTypeDevice:
		return driver.Device(where.ID)
	}
	return driver.DeviceCPU
}

// MemPrefetchAsync implements cuMemPrefetchAsync_v2.
func (d *Driver) MemPrefetchAsync(scope driver.Context, p driver.DevicePtr, size uint64, where driver.MemLocation, flags uint32, on driver.Stream) error {
	return d.withStream(scope, on, func(s *stream) error {
		pages, err := d.pages(p, size)
		if err != nil || flags != 0 {
			return driver.ErrInvalidValue
		}
		if where, err = d.place(where); err != nil {
			return err
		}
		if err := s.conflict("a prefetch"); err != nil {
			return err
		}
		for i := range pages {
			pages[i].prefetched = where
		}
		s.submit(empty{})
		return nil
	})
}

// MemPrefetchAsyncV1 implements cuMemPrefetchAsync.
func (d *Driver) MemPrefetchAsyncV1(scope driver.Context, p driver.DevicePtr, size uint64, to driver.Device, on driver.Stream) error {
	return d.MemPrefetchAsync(scope, p, size, locationOf(to), 0, on)
}

// MemAdvise implements cuMemAdvise_v2.
func (d *Driver) MemAdvise(scope driver.Context, p driver.DevicePtr, size uint64, what driver.MemAdvise, where driver.MemLocation) error {
	return d.withContext(scope, func(*gpuContext) error {
		pages, err := d.pages(p, size)
		switch {
		case err != nil:
		case what < driver.MemAdviseSetReadMostly || what > driver.MemAdviseUnsetAccessedBy:
			err = driver.ErrInvalidValue
		case what == driver.MemAdviseSetPreferredLocation || what >= driver.MemAdviseSetAccessedBy:
			where, err = d.place(where)
		}
		if err != nil {
			return err
		}
		for i := range pages {
			pages[i].take(what, where)
		}
		return nil
	})
}

func (a *advice) take(what driver.MemAdvise, where driver.MemLocation) {
	switch what {
	case driver.MemAdviseSetReadMostly, driver.MemAdviseUnsetReadMostly:
		a.readMostly = what == driver.MemAdviseSetReadMostly
	case driver.MemAdviseSetPreferredLocation:
		a.preferred = where
	case driver.MemAdviseUnsetPreferredLocation:
		a.preferred = driver.MemLocation{}
	default:
		a.accessors = slices.DeleteFunc(slices.Clone(a.accessors), func(h driver.Device) bool { return h == ordinalOf(where) })
		if what == driver.MemAdviseSetAccessedBy {
			a.accessors = append(a.accessors, ordinalOf(where))
			slices.Sort(a.accessors)
		}
	}
}

// MemAdviseV1 implements cuMemAdvise.
func (d *Driver) MemAdviseV1(scope driver.Context, p driver.DevicePtr, size uint64, what driver.MemAdvise, h driver.Device) error {
	return d.MemAdvise(scope, p, size, what, locationOf(h))
}

// StreamAttachMemAsync implements cuStreamAttachMemAsync. As on any device with
// concurrent managed access, the host and all streams keep their access to the memory.
func (d *Driver) StreamAttachMemAsync(scope driver.Context, on driver.Stream, p driver.DevicePtr, size uint64, flags uint32) error {
	return d.withStream(scope, on, func(s *stream) error {
		r := d.memory.at(uint64(p))
		known := flags == driver.MemAttachGlobal || flags == driver.MemAttachHost || flags == driver.MemAttachSingle && s != s.ctx.legacy
		if !known || r == nil || r.kind != managedMemory || r.base != uint64(p) || size != 0 && size != r.size {
			return driver.ErrInvalidValue
		}
		if err := s.conflict("an attachment of managed memory"); err != nil {
			return err
		}
		s.submit(empty{})
		return nil
	})
}

// common returns the advice that all the pages share.
func common(pages []advice) advice {
	all := pages[0]
	all.accessors = slices.Clone(all.accessors)
	for _, page := range pages[1:] {
		all.readMostly = all.readMostly && page.readMostly
		if all.preferred != page.preferred {
			all.preferred = driver.MemLocation{}
		}
		if all.prefetched != page.prefetched {
			all.prefetched = driver.MemLocation{}
		}
		all.accessors = slices.DeleteFunc(all.accessors, func(h driver.Device) bool { return !slices.Contains(page.accessors, h) })
	}
	return all
}

func (a *advice) attribute(attribute driver.MemRangeAttribute) (int32, error) {
	value, ok := map[driver.MemRangeAttribute]int32{
		driver.MemRangeAttributeReadMostly:               truth[int32](a.readMostly),
		driver.MemRangeAttributeLastPrefetchLocation:     int32(ordinalOf(a.prefetched)),
		driver.MemRangeAttributePreferredLocation:        int32(ordinalOf(a.preferred)),
		driver.MemRangeAttributeLastPrefetchLocationType: int32(a.prefetched.Type),
		driver.MemRangeAttributePreferredLocationType:    int32(a.preferred.Type),
		driver.MemRangeAttributeLastPrefetchLocationID:   a.prefetched.ID,
		driver.MemRangeAttributePreferredLocationID:      a.preferred.ID,
	}[attribute]
	if !ok {
		return 0, driver.ErrInvalidValue
	}
	return value, nil
}

// MemRangeGetAttribute implements cuMemRangeGetAttribute.
func (d *Driver) MemRangeGetAttribute(scope driver.Context, data unsafe.Pointer, dataSize uint64, attribute driver.MemRangeAttribute, p driver.DevicePtr, size uint64) error {
	isList := attribute == driver.MemRangeAttributeAccessedBy
	out, err := elements((*int32)(data), dataSize/4)
	if err != nil || len(out) == 0 || dataSize%4 != 0 || len(out) > 1 && !isList {
		return driver.ErrInvalidValue
	}
	return d.withContext(scope, func(*gpuContext) error {
		pages, err := d.pages(p, size)
		if err != nil {
			return err
		}
		all := common(pages)
		if !isList {
			out[0], err = all.attribute(attribute)
			return err
		}
		for i := range out {
			out[i] = int32(driver.DeviceInvalid)
			if i < len(all.accessors) {
				out[i] = int32(all.accessors[i])
			}
		}
		return nil
	})
}

// MemRangeGetAttributes implements cuMemRangeGetAttributes.
func (d *Driver) MemRangeGetAttributes(scope driver.Context, data *unsafe.Pointer, dataSizes *uint64, list *driver.MemRangeAttribute, count uint64, p driver.DevicePtr, size uint64) error {
	attributes, err := elements(list, count)
	if err != nil || data == nil || dataSizes == nil {
		return driver.ErrInvalidValue
	}
	for i, attribute := range attributes {
		if err := d.MemRangeGetAttribute(scope, unsafe.Slice(data, count)[i], unsafe.Slice(dataSizes, count)[i], attribute, p, size); err != nil {
			return err
		}
	}
	return nil
}
