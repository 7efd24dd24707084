package conformance

import (
	"cmp"
	"os"
	"sync"
	"testing"
	"unsafe"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/backend/registry"
	"github.com/gustgpu/gust/internal/core/kernelcall"
)

// OpenCL and Level Zero keep the arguments in the kernel object. The scheduler's
// lock would hide a race for them, so this goes to the adapter itself.
func TestOneKernelOnManyStreamsAtOnce(t *testing.T) {
	const streams, launches = 4, 2500 // enough for threads to be preempted
	r := newRig(t)
	code, _ := r.language().kernels(t)
	d := must(must(registry.Find(cmp.Or(os.Getenv(registry.Variable), "soft")))(t).Open())(t)
	defer d.Close()
	module := must(d.LoadModule(code, backend.ModuleOptions{}))(t)
	defer module.Close()
	kernel := must(module.Kernel("assign"))(t)
	var results backend.Allocation
	if _, shared := d.(backend.SharedDevice); shared {
		results = must(d.Pin(make([]byte, 1<<16)))(t) // so large a slice starts at a page
	} else {
		results = must(d.Alloc(backend.Staging, 4*streams))(t)
	}
	defer results.Free()

	var group sync.WaitGroup
	var all []backend.Stream
	for i := range streams {
		stream, x := must(d.NewStream(backend.StreamOptions{}))(t), must(d.Alloc(backend.OnDevice, 4))(t)
		defer x.Free()
		defer stream.Close()
		all = append(all, stream)
		place := backend.Place{Address: x.Address}
		launch := backend.Op{Kind: backend.Launch, Kernel: kernel, Shape: kernelcall.Shape{Grid: [3]uint32{1, 1, 1}, Block: [3]uint32{uint32(i + 1), 1, 1}}}
		launch.Call.Init(kernel, []any{x.Address, x.Address, i + 1, 1})
		group.Go(func() {
			submit := func(op *backend.Op) {
				if _, err := stream.Submit(op, nil, backend.NoEvent); err != nil {
					t.Error(err)
				}
			}
			submit(&backend.Op{Kind: backend.Fill, Dst: place, Size: 4, Pattern: []byte{0}})
			for range launches {
				submit(&launch)
			}
			submit(&backend.Op{Kind: backend.Copy, Dst: backend.Place{Host: unsafe.Add(results.Host, 4*i)}, Src: place, Size: 4})
		})
	}
	group.Wait()
	for _, stream := range all {
		r.eventually("the stream is idle", func() bool { return must(stream.Idle())(t) })
	}
	equal(r, unsafe.Slice((*uint32)(results.Host), streams), launches, 2*launches, 3*launches, 4*launches)
}
