package hip

import (
	"bytes"
	"errors"
	"runtime"
	"testing"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	api "github.com/gustgpu/gust/internal/native/hipapi"
	"github.com/gustgpu/gust/internal/testing/standin"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTheThreadsDeviceIsNeitherUsedNorChanged(t *testing.T) {
	if !standin.InOwnProcess(t) {
		return
	}
	runtime.LockOSThread()
	lib := must(load())
	for foreign, own := range []int32{1, 0} {
		must(0, lib.SetDevice(int32(foreign)))
		d := must(must(Runtime.Devices())[own].Open())
		stream := api.Stream(must(d.NewStream(backend.StreamOptions{})).Handle())
		if now := must(lib.GetDevice()); now != int32(foreign) {
			t.Errorf("the thread's device was %d, and is %d", foreign, now)
		}
		// An event is recorded only on a stream of its own device.
		if err := lib.EventRecord(must(lib.EventCreateWithFlags(0)), stream); !errors.Is(err, api.ErrInvalidHandle) {
			t.Errorf("a stream of device %d takes an event of device %d: %v", own, foreign, err)
		}
	}
}

func TestOnlyTheDevicesOwnStreamsAreWrapped(t *testing.T) {
	if !standin.InOwnProcess(t) {
		return
	}
	all := must(Runtime.Devices())
	other, own := must(all[0].Open()), must(all[1].Open())
	stream := must(own.NewStream(backend.StreamOptions{})).Handle()
	must(own.WrapStream(stream, backend.StreamOptions{}, false))
	if _, err := other.WrapStream(stream, backend.StreamOptions{}, false); !errors.Is(err, failure.ErrWrongContext) {
		t.Errorf("another device's stream gives %v", err)
	}
	if _, err := own.WrapStream(stream+1, backend.StreamOptions{}, false); !errors.Is(err, failure.ErrInvalid) {
		t.Errorf("what is no stream gives %v", err)
	}
}

func TestCodeObjectsForOtherGPUs(t *testing.T) {
	if !standin.InOwnProcess(t) {
		return
	}
	d := must(must(Runtime.Devices())[0].Open())
	empty := []byte("__CLANG_OFFLOAD_BUNDLE__\x00\x00\x00\x00\x00\x00\x00\x00")
	if _, err := d.LoadModule(empty, backend.ModuleOptions{}); !errors.Is(err, errors.ErrUnsupported) || !errors.Is(err, api.ErrNoBinaryForGPU) {
		t.Errorf("a bundle with nothing for the device gives %v", err)
	}
}

func TestROCm60HasNoImages(t *testing.T) {
	if !standin.InOwnProcess(t, "GUST_TEST_HIP_VERSION=60032831") {
		return
	}
	if has := must(Runtime.Devices())[0].Info.Features; has&(backend.Images|backend.SPIRV|backend.Graphs) != backend.Graphs {
		t.Errorf("the features are %#b", has)
	}
}

func TestShortCodeIsPadded(t *testing.T) {
	for length, want := range map[int]int{3: 4096, 5000: 5000} {
		code := bytes.Repeat([]byte{7}, length)
		got := padded(code)
		if len(got) != want || !bytes.HasPrefix(got, code) || &got[0] == &code[0] {
			t.Errorf("%d bytes become %d, or are not copied", length, len(got))
		}
	}
}
