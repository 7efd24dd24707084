package devicename

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/gustgpu/gust/cuda"
)

func isSoft(d *cuda.Device) bool { return d.Lib().Path() == "" }

func TestNames(t *testing.T) {
	hasGPU := len(List()) > 1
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
		if dev, err := Open(entry.ID); err != nil || dev.String() != entry.Device.String() {
			t.Errorf("%s is listed as %v, and opens as %v, %v", entry.ID, entry.Device, dev, err)
		}
	}
	if last := entries[len(entries)-1]; last.ID != "soft" {
		t.Errorf("the last device is %s", last.ID)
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
