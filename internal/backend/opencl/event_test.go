package opencl

import (
	"runtime"
	"testing"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/testing/standin"
)

func TestTheHostSeesWhatAPassedEventWrote(t *testing.T) {
	// The layer shows what was read from a plain buffer only to a host that has waited for it.
	if !standin.InOwnProcess(t, standin.Layer(t, "late.c"), "GUST_OPENCL_SVM=0") {
		return
	}
	d := must(must(Runtime.Devices())[0].Open())
	s, x, host := must(d.NewStream(backend.StreamOptions{})), must(d.Alloc(backend.OnDevice, 1)), must(d.Alloc(backend.Staging, 1))
	place, got := backend.Place{Address: x.Address}, (*byte)(host.Host)
	*got = 0
	must(s.Submit(&backend.Op{Kind: backend.Fill, Dst: place, Size: 1, Pattern: []byte{7}}, nil, backend.NoEvent))
	e := must(s.Submit(&backend.Op{Kind: backend.Copy, Dst: backend.Place{Host: host.Host}, Src: place, Size: 1}, nil, backend.Untimed))
	for !must(e.Query()) {
		runtime.Gosched()
	}
	if *got != 7 {
		t.Errorf("the host sees %d, not 7", *got)
	}
}
