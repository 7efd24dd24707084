package soft_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/soft"
	"github.com/gustgpu/gust/launch"
)

func TestBadOptions(t *testing.T) {
	if _, err := soft.NewDevices(0, nil); !errors.Is(err, cuda.ErrInvalid) {
		t.Errorf("no devices: got %v, want ErrInvalid", err)
	}
	if _, err := soft.New(&soft.Options{Memory: -1}); !errors.Is(err, cuda.ErrInvalid) {
		t.Errorf("negative memory: got %v, want ErrInvalid", err)
	}
}

func TestFaultReachesOnlyItsOwnDevices(t *testing.T) {
	pair := must(soft.NewDevices(2, nil))
	cu, sibling, stranger := must(pair[0].PrimaryContext()), must(pair[1].PrimaryContext()), must(must(soft.New(nil)).PrimaryContext())
	defer cu.Close()
	defer sibling.Close()
	defer stranger.Close()

	kernel := must(must(cu.LoadModule([]byte(squares), nil)).Kernel("squares"))
	s, out := must(cu.NewStream(nil)), must(cuda.Alloc[uint32](cu, 5))
	err := errors.Join(s.Launch(launch.Grid(1).Block(6), kernel.With(out)), s.Wait(t.Context()))
	if err == nil || !strings.Contains(err.Error(), "kernel squares, block (0,0,0), thread (5,0,0), PTX line 13") {
		t.Errorf("the fault does not say where it was: %v", err)
	}
	if _, err := sibling.NewStream(nil); !errors.Is(err, cuda.ErrDeviceLost) {
		t.Errorf("on the other device of the pair: got %v, want ErrDeviceLost", err)
	}
	if _, err := stranger.NewStream(nil); err != nil {
		t.Errorf("on an unrelated device: %v", err)
	}
}

func TestFallbackPrefersAGPU(t *testing.T) {
	_, gpuErr := cuda.DeviceAt(0)
	absent := errors.Is(gpuErr, cuda.ErrNoDriver) || errors.Is(gpuErr, cuda.ErrNoDevice)
	dev, err := soft.Fallback()
	if (err != nil) != (gpuErr != nil && !absent) {
		t.Fatalf("got %v, where the GPU gave %v", err, gpuErr)
	}
	if err == nil && strings.Contains(dev.Info().Name, "software") != absent {
		t.Errorf("got %v, where the GPU gave %v", dev, gpuErr)
	}
}
