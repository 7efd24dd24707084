package registry

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/backend"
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
	if last := entries[len(entries)-2:]; last[0].Info.ID != "cpu" || last[1].Info.ID != "soft" {
		t.Errorf("the last devices are %s and %s", last[0].Info.ID, last[1].Info.ID)
	}
}

func TestVagueNamesPreferWhatRunsGoKernels(t *testing.T) {
	t.Setenv(Variable, "")
	with := func(name string, info backend.Info, err error) backend.Runtime {
		return backend.Runtime{Name: name, Devices: func() ([]*backend.Candidate, error) {
			if err != nil {
				return nil, err
			}
			return []*backend.Candidate{{Info: info}}, nil
		}}
	}
	able, old := with("able", backend.Info{GPU: true, Features: backend.GoKernels}, nil), with("old", backend.Info{GPU: true}, nil)
	host := with("host", backend.Info{Features: backend.GoKernels}, nil)
	missing, broken := with("missing", backend.Info{}, cuda.ErrNoDriver), with("broken", backend.Info{}, errors.New("broken"))
	for _, c := range []struct {
		runtimes []backend.Runtime
		want     [3]string // for "", for "any", and for package cuda's "any"; empty for an error
	}{
		{[]backend.Runtime{old, broken, able}, [3]string{"able:0", "able:0", "old:0"}},
		{[]backend.Runtime{broken, old, host}, [3]string{"old:0", "cpu", "old:0"}},
		{[]backend.Runtime{missing, host}, [3]string{"", "cpu", "soft"}},
		{[]backend.Runtime{missing, broken}, [3]string{}},
	} {
		var got [3]string
		for i, name := range []string{"", "any", "any"} {
			if found, err := (choice{runtimes: c.runtimes, portable: i < 2}).find(name); err == nil {
				got[i] = found.Info.ID
			}
		}
		if got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestTheCPUIsNoCUDADevice(t *testing.T) {
	t.Setenv(Variable, " CPU ")
	if c, err := Find(""); err != nil || c.Info.ID != "cpu" || c.Info.GPU {
		t.Errorf("got %+v, %v", c, err)
	}
	if _, err := Open(""); !errors.Is(err, cuda.ErrNoDevice) || !strings.Contains(err.Error(), "no CUDA context") {
		t.Errorf("got %v", err)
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
