package cuda

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"reflect"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/cudacore"
)

// IPCHandle names an event or a buffer to other processes of the same machine. Send
// them its bytes, which only mean something while the object is open.
type IPCHandle struct{ record ipcRecord }

// ipcRecord is version 1 of the stored form, in which it is little-endian and
// lies between a header and a CRC-32 of both.
type ipcRecord struct {
	Kind    uint8
	Native  [driver.IPCHandleSize]byte
	Offset  uint64 // of a view in its allocation
	Size    uint64
	Element uint64 // the size of one
}

const (
	ipcMagic   = "gustipc"
	ipcVersion = 1

	ipcEvent  = 'e'
	ipcBuffer = 'b'
)

// MarshalBinary implements [encoding.BinaryMarshaler].
func (h IPCHandle) MarshalBinary() ([]byte, error) {
	data, err := binary.Append(append([]byte(ipcMagic), ipcVersion), binary.LittleEndian, h.record)
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data)), err
}

// UnmarshalBinary implements [encoding.BinaryUnmarshaler].
func (h *IPCHandle) UnmarshalBinary(data []byte) error {
	var err error
	body, ours := bytes.CutPrefix(data, []byte(ipcMagic))
	switch end := len(data) - crc32.Size; {
	case !ours || len(body) == 0:
		err = failure.Invalidf("the bytes are not from IPCHandle.MarshalBinary")
	case body[0] != ipcVersion:
		err = failure.Newf(errors.ErrUnsupported, "it has version %d, and this gust reads version %d; update it", body[0], ipcVersion)
	case len(body) != 1+binary.Size(h.record)+crc32.Size || binary.LittleEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]):
		err = failure.Invalidf("its %d bytes were cut or altered on the way; send them as binary data", len(data))
	default:
		_, err = binary.Decode(body[1:], binary.LittleEndian, &h.record)
	}
	return fail("read an IPC handle", nil, err)
}

func (h IPCHandle) check(kind uint8) error {
	switch h.record.Kind {
	case kind:
		return nil
	case ipcEvent:
		return failure.Invalidf("the handle is an event's; use Context.OpenEvent")
	case ipcBuffer:
		return failure.Invalidf("the handle is a buffer's; use OpenBuffer")
	}
	return failure.Invalidf("the handle is empty; fill it with UnmarshalBinary")
}

func hintOpen(err error) error {
	for _, code := range []driver.Error{driver.ErrInvalidContext, driver.ErrInvalidValue, driver.ErrInvalidHandle, driver.ErrMapFailed} {
		err = hint(err, code, "only another process can open it, on the same machine, while its owner keeps it open")
	}
	return err
}

// Share names an Interprocess event to other processes. Keep it open while they use it.
func (e *Event) Share() (IPCHandle, error) {
	return asking("share", e.lifetime, func() (IPCHandle, error) {
		if !e.foreign && e.flags&driver.EventInterprocess == 0 {
			return IPCHandle{}, failure.Invalidf("it is private to this process; create it with EventOptions.Interprocess")
		}
		handle, err := e.core.Lib.IpcGetEventHandle(e.expose())
		return IPCHandle{ipcRecord{Kind: ipcEvent, Native: handle.Reserved}}, err
	})
}

// OpenEvent opens another process's event. Either process can record it. A wait
// refers to the recording that is current, so tell the other side after recording.
func (cu *Context) OpenEvent(h IPCHandle) (*Event, error) {
	state := &eventState{core: cu.core, flags: driver.EventDisableTiming | driver.EventInterprocess, exposed: true}
	e, err := cu.newEvent(state, Owned(), func() (driver.Event, error) {
		if err := h.check(ipcEvent); err != nil {
			return 0, err
		}
		handle, err := cu.core.Lib.IpcOpenEventHandle(driver.IPCEventHandle{Reserved: h.record.Native})
		return handle, hintOpen(err)
	})
	return e, fail("open a shared event", cu, err)
}

// Share names b, which may be a view, to other processes. It must come from
// [Alloc], and stay open until they have closed theirs. A process that has the
// handle can reach the whole allocation, and small ones that lie next to it.
func (b *Buffer[T]) Share() (IPCHandle, error) {
	r := memory.RegionOf(b)
	if r.Err != nil {
		return IPCHandle{}, fail("share", nil, r.Err)
	}
	return asking("share", r.Lifetime, func() (IPCHandle, error) {
		record := ipcRecord{Kind: ipcBuffer, Size: uint64(r.Size), Element: uint64(memory.SizeOf[T]())}
		if r.Size == 0 {
			return IPCHandle{record}, nil
		}
		r.Expose()
		lib := cudacore.ContextOf(r.Lifetime).Lib
		base, _, err := lib.MemGetAddressRange(driver.DevicePtr(r.Address))
		if err != nil {
			return IPCHandle{}, err
		}
		handle, err := lib.IpcGetMemHandle(base)
		record.Native, record.Offset = handle.Reserved, r.Address-uint64(base)
		return IPCHandle{record}, hint(err, driver.ErrInvalidValue, "only memory from Alloc can be shared")
	})
}

// OpenBuffer opens another process's buffer, whose elements must be of T's size.
func OpenBuffer[T any](cu *Context, h IPCHandle) (*Buffer[T], error) {
	record := h.record
	r, err := newRegion[T](cu, int(record.Size/max(record.Element, 1)), "open shared", func(r *memory.Region) (lifetime.Spec, error) {
		spec := lifetime.Spec{Kind: "buffer"}
		if err := h.check(ipcBuffer); err != nil {
			return spec, err
		}
		if size := memory.SizeOf[T](); uint64(size) != record.Element {
			return spec, failure.Invalidf("its elements have %d bytes, and %v has %d", record.Element, reflect.TypeFor[T](), size)
		}
		if r.Size == 0 {
			return spec, nil
		}
		lib := cu.core.Lib
		base, err := reclaiming(func() (driver.DevicePtr, error) {
			return lib.IpcOpenMemHandle(driver.IPCMemHandle{Reserved: record.Native}, driver.IPCMemLazyEnablePeerAccess)
		})
		if err != nil {
			return spec, hintOpen(err)
		}
		spec = lifetime.Owned().Destroying(spec.Kind, lifetime.Stalling, func() error { return lib.IpcCloseMemHandle(base) })
		r.Address = uint64(base) + record.Offset
		start, size, err := lib.MemGetAddressRange(base)
		if room := uint64(start) + size - uint64(base); err == nil && (record.Offset > room || record.Size > room-record.Offset) {
			err = failure.Invalidf("the handle's view lies outside its allocation of %d bytes", room)
		}
		if err == nil {
			err = checkAddress[T](r.Address, 1)
		}
		if err != nil {
			spec.Release()
		}
		return spec, err
	})
	return newBuffer[T](r, true, err)
}
