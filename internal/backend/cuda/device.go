// Package cuda adapts NVIDIA's driver, and so the software device, to package backend.
//
// Streams, events, modules and graphs are those of package cudacore, whose context the
// adapter shares with package cuda. So the buffers and kernels of either layer can be used
// in the other.
package cuda

import (
	"errors"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/cudacore"
)

// Runtime lists NVIDIA's GPUs.
var Runtime = backend.Runtime{Name: "cuda", Devices: func() ([]*backend.Candidate, error) {
	devices, err := cudacore.Devices()
	candidates := make([]*backend.Candidate, len(devices))
	for i, dev := range devices {
		candidates[i] = Candidate(dev)
	}
	return candidates, cudacore.Explained(err)
}}

// Candidate returns dev as a candidate, which opens its primary context.
func Candidate(dev *cudacore.Device) *backend.Candidate {
	return &backend.Candidate{Info: *dev.Info(), Native: dev, Open: func() (backend.Device, error) {
		context, root, err := dev.OpenPrimary(nil)
		return &device{context, dev, root}, err
	}}
}

// CandidateIn returns a candidate that works in the native context of user, the lifetime of a
// cuda.Context. While the candidate's device is open, that context is not released.
func CandidateIn(dev *cudacore.Device, user *lifetime.Object) *backend.Candidate {
	dev = new(*dev) // a test tracks the original, and this context is not its leak
	return &backend.Candidate{Info: *dev.Info(), Native: dev, Open: func() (backend.Device, error) {
		if !user.Hold() {
			return nil, user.ErrClosed()
		}
		context, root := dev.Open(cudacore.ContextOf(user).Native, lifetime.ReleasedBy(user.Unhold), nil, nil)
		return &device{context, dev, root}, nil
	}}
}

// Unwrap returns the device of an adapter, and the object that keeps its context open. It
// fails if the adapter is another vendor's.
func Unwrap(adapter backend.Device) (*cudacore.Device, *lifetime.Object, error) {
	d, ok := adapter.(*device)
	if !ok {
		return nil, nil, failure.Newf(errors.ErrUnsupported, "it is no CUDA device")
	}
	return d.opened, d.root, nil
}

type device struct {
	*cudacore.Context
	opened *cudacore.Device
	root   *lifetime.Object
}

func (d *device) Share() *backend.Shared { return &d.Shared }

func (d *device) Close() { d.root.Close() }

func (d *device) CaptureGraph(submit func(stream uintptr) error) (backend.Graph, error) {
	defer d.ResumeReleases(d.root)
	return d.Context.CaptureGraph(submit)
}

func (d *device) WrapMemory(handle uintptr, _ int, owned bool) (backend.Allocation, error) {
	if owned {
		return d.Own(driver.DevicePtr(handle)), nil
	}
	return backend.Allocation{Address: uint64(handle)}, nil
}

func (d *device) LoadModule(code []byte, opts backend.ModuleOptions) (backend.Module, error) {
	if len(opts.Flags) > 0 {
		return nil, failure.Invalidf("ModuleOptions.Flags are for a compiler, and a CUDA device takes only compiled code; see package nvrtc")
	}
	return d.Context.LoadModule(code, cudacore.ModuleOptions{Signatures: opts.Signatures})
}

func (d *device) LoadGoKernel(compiled *kernelcall.Compiled) (*kernelcall.Kernel, error) {
	k, err := d.Context.LoadGoKernel(compiled)
	if err != nil {
		return nil, err
	}
	return k.Common(), nil
}

type image struct {
	cudacore.Array
	lib *driver.Lib
}

func (d *device) NewImage(format backend.ImageFormat, width, height, depth int) (backend.Image, error) {
	handle, err := d.Lib.Array3DCreate(&driver.Array3DDescriptor{
		Width: uint64(width), Height: uint64(height), Depth: uint64(depth),
		Format: cudacore.ArrayFormat(format), NumChannels: uint32(format.Channels),
	})
	return &image{cudacore.Array(handle), d.Lib}, cudacore.Failed("cuArray3DCreate", err)
}

func (i *image) Close() { _ = i.lib.ArrayDestroy(driver.Array(i.Array)) }
