package nvrtc

import (
	"errors"
	"strings"
	"testing"

	"github.com/gustgpu/gust/cuda"
)

func version(tenths int) cuda.Version { return cuda.Version{Major: tenths / 10, Minor: tenths % 10} }

func TestTargetFor(t *testing.T) {
	defer func(saved []func() (*library, error)) { libraries = saved }(libraries)
	installed := func(v int, architectures ...int32) func() (*library, error) {
		return func() (*library, error) {
			return &library{LibraryInfo: LibraryInfo{Version: version(v)}, architectures: architectures}, nil
		}
	}
	newer, older := installed(131, 75, 80, 90, 100), installed(124, 50, 70, 75, 80, 90)
	type set = []func() (*library, error)
	for name, c := range map[string]struct {
		libraries          set
		capability, driver int
		software           bool
		want               string // or, with spaces, what the error names
	}{
		"a minor version ahead":  {set{newer}, 90, 130, false, "sm_90"},
		"software":               {set{newer}, 80, 120, true, "compute_80"},
		"too old for the device": {set{older}, 120, 130, false, "compute_90"},
		"a major version ahead":  {set{newer}, 90, 128, false, "13.1 12.8"},
		"dropped":                {set{newer}, 70, 130, false, "13.1 7.5 7.0"},
		"the older suits":        {set{newer, older}, 90, 128, false, "sm_90"},
		"the older still has it": {set{newer, older}, 70, 130, false, "sm_70"},
		"the newer comes first":  {set{newer, older}, 100, 130, false, "sm_100"},
	} {
		libraries = c.libraries
		_, got, err := chooseLibrary(func(lib *library) (string, error) {
			return lib.targetFor(cuda.DeviceInfo{Capability: version(c.capability), Driver: version(c.driver)}, c.software)
		})
		if !strings.Contains(c.want, " ") {
			if got != c.want {
				t.Errorf("%s: got %q, want %q: %v", name, got, c.want, err)
			}
			continue
		}
		for want := range strings.FieldsSeq(c.want) {
			if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want an unsupported operation that names %s", name, err, want)
			}
		}
	}
}

func TestNamedTargets(t *testing.T) {
	needNVRTC(t)
	for target, want := range map[string]error{
		"sm_90a": nil, "compute_90": nil, "sm_35": errors.ErrUnsupported, "90": cuda.ErrInvalid, "sm_80z": cuda.ErrInvalid,
	} {
		p, err := CompileFor(t.Context(), target, "__global__ void k() {}", nil)
		if !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", target, err, want)
		} else if err == nil && (p.Target != target || len(p.PTX) == 0 || (p.Cubin != nil) != strings.HasPrefix(target, "sm_")) {
			t.Errorf("%s: target %s, %d bytes of PTX and %d of cubin", target, p.Target, len(p.PTX), len(p.Cubin))
		}
	}
}
