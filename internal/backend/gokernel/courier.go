package gokernel

import (
	"context"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/poll"
)

// courier is a stream that no user's work holds up, with staging memory for one copy at a time.
type courier struct {
	opening sync.Mutex
	opened  atomic.Bool
	stream  backend.Stream
	staging backend.Allocation
}

const courierBytes = 256 << 10

// open does nothing if it has succeeded before.
func (c *courier) open(adapter backend.Device) error {
	c.opening.Lock()
	defer c.opening.Unlock()
	if c.opened.Load() {
		return nil
	}
	staging, err := adapter.Alloc(backend.Staging, courierBytes)
	if err != nil {
		return err
	}
	stream, err := adapter.NewStream(backend.StreamOptions{Copies: true})
	if err != nil {
		free(staging)
		return err
	}
	c.stream, c.staging = stream, staging
	c.opened.Store(true)
	return nil
}

func (c *courier) bytes() []byte { return unsafe.Slice((*byte)(c.staging.Host), courierBytes) }

func (c *courier) copy(to, from backend.Place, size int) (backend.Event, error) {
	return c.stream.Submit(&backend.Op{Kind: backend.Copy, Dst: to, Src: from, Size: size}, nil, backend.Untimed)
}

func (c *courier) close() {
	if c.opened.Load() {
		c.stream.Close()
		free(c.staging)
	}
}

// await waits for an event, and releases it.
func await(event backend.Event) error {
	var poller poll.Poller
	defer poller.Drain()
	return poller.Watch(event, nil, 0).Join().Wait(context.Background())
}

// uploader copies kernels' tables to the device.
type uploader struct {
	mu sync.Mutex
	courier
}

// upload returns when the data has arrived.
func (u *uploader) upload(adapter backend.Device, address uint64, data []byte) error {
	if err := u.open(adapter); err != nil {
		return err
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	for len(data) > 0 {
		n := copy(u.bytes(), data)
		event, err := u.copy(backend.Place{Address: address}, backend.Place{Host: u.staging.Host}, n)
		if err != nil {
			return err
		}
		if err := await(event); err != nil {
			return err
		}
		address, data = address+uint64(n), data[n:]
	}
	return nil
}
