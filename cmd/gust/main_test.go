package main

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gustgpu/gust/cuda/nvrtc"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

const asCommandVariable = "GUST_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommandVariable) != "" {
		main()
	}
	_ = os.Setenv("GUST_DEVICE", cmp.Or(os.Getenv("GUST_DEVICE"), "soft"))
	m.Run()
}

type outcome struct {
	status         int
	stdout, stderr string
}

// invoke runs a command line, whose words are parted by spaces.
func invoke(t *testing.T, line string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	status := execute(t.Context(), strings.Fields(line), &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

func succeeds(t *testing.T, line string, inStdout ...string) string {
	t.Helper()
	got := invoke(t, line)
	if got.status != 0 {
		t.Fatalf("gust %s: status %d: %s", line, got.status, got.stderr)
	}
	mustContain(t, line, got.stdout, inStdout)
	return got.stdout
}

func mustContain(t *testing.T, line, text string, wants []string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("gust %s: no %q in:\n%s", line, want, text)
		}
	}
}

func needNVRTC(t *testing.T) nvrtc.LibraryInfo {
	t.Helper()
	info, err := nvrtc.Library()
	if err != nil {
		testenv.Missing(t, testenv.NVRTC, err)
	}
	cache := t.TempDir()
	for _, variable := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(variable, cache)
	}
	return info
}

func TestDevices(t *testing.T) {
	var list []map[string]any
	if err := json.Unmarshal([]byte(succeeds(t, "devices --json")), &list); err != nil {
		t.Fatal(err)
	}
	if !slices.ContainsFunc(list, func(device map[string]any) bool { return device["id"] == "soft" }) {
		t.Errorf("the software device is not among %v", list)
	}
	for _, device := range list {
		succeeds(t, "devices", device["id"].(string), device["name"].(string))
	}
}

func TestDoctor(t *testing.T) {
	succeeds(t, "doctor", "CUDA driver", "NVRTC", "nvJitLink", "NVTX", "cpu", "runs commands", "soft")
	info := needNVRTC(t)
	succeeds(t, "doctor", info.Path, info.Version.String(), "compiled for compute_")
	testenv.ToolkitPath(t, "lib/libnvJitLink.so")
	testenv.ToolkitPath(t, "lib/libnvtx3interop.so")
	succeeds(t, "doctor", string(filepath.Separator)+"libnvJitLink.so", string(filepath.Separator)+"libnvtx3interop.so")
}

func TestDoctorRecognizesTheStubDriver(t *testing.T) {
	folder := t.TempDir()
	if err := os.Symlink(testenv.ToolkitPath(t, "lib/stubs/libcuda.so"), filepath.Join(folder, "libcuda.so.1")); err != nil {
		t.Fatal(err)
	}
	if testenv.InOwnProcess(t, "LD_LIBRARY_PATH="+folder) {
		if report := succeeds(t, "doctor"); !strings.Contains(report, " stub") {
			t.Errorf("the stub is not named in:\n%s", report)
		}
	}
}
