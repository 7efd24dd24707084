package registry

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/gustgpu/gust/cuda"
)

func isSoft(d *cuda.Device) bool { return d.Lib().Path() == "" }

func TestNames(t *testing.T) {
	_, err := cuda.Devices()
	hasGPU := err == nil
	for _, c := range []struct {
		name, variable string
		soft           bool
	}{{"soft", "nonsense", true}, {" Soft ", "", true}, {"", "SOFT", true}, {"any", "soft", true}, {"any", " ", !hasGPU}, {"", "any", !hasGPU}} {
		t.Setenv(Variable, c.variable)
		if dev, err := Open(c.name); err != nil || isSoft(dev) != c.soft {
			t.Errorf("%q with %s=%q gives %v, %v", c.name, Variable, c.variable, dev, err)
		}
	}
	t.Setenv(Variable, "")
	for _, name := range []string{"", "cuda", "CUDA:0"} {
		if dev, err := Open(name); (err == nil) != hasGPU || err == nil && isSoft(dev) {
			t.Errorf("%q gives %v, %v", name, dev, err)
		}
	}
}

func TestListedNamesOpen(t *testing.T) {
	entries := List()
	for _, entry := range entries {
		if found, err := Find(entry.Info.ID); err != nil || found.Info != entry.Info {
			t.Errorf("%+v is listed, and is found as %+v, %v", entry.Info, found, err)
		}
	}
	if last := entries[len(entries)-1]; last.Info.ID != "soft" {
		t.Errorf("the last device is %s", last.Info.ID)
	}
}

func TestErrorsNameTheDeviceAsItWasTyped(t *testing.T) {
	for _, name := range []string{"cuda:99", "CUDA:099", "cuda:", "cuda:-1", "cuda:99999999999", "gpu"} {
		t.Setenv(Variable, name)
		for given, prefix := range map[string]string{name: "", "any": Variable + ": "} {
			_, err := Open(given)
			if !errors.Is(err, cuda.ErrNoDevice) && !errors.Is(err, cuda.ErrNoDriver) {
				t.Fatalf("%q gives %v", name, err)
			}
			if text := err.Error(); !strings.HasPrefix(text, prefix) || !strings.Contains(text, strconv.Quote(name)) || !strings.HasSuffix(text, "soft") {
				t.Errorf("%q gives %v", name, err)
			}
		}
	}
}
