package hip

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTheCompilerIsOfTheRuntimesVersion(t *testing.T) {
	root := t.TempDir()
	var folders []string
	for _, file := range []string{
		"new/hiprtc0701.dll", "new/libhiprtc.so.7", "old/hiprtc0604.dll", "old/hiprtc0602.dll", "old/hiprtc-builtins0604.dll",
		"old/libhiprtc.so.6", "system/libhiprtc.so.7",
	} {
		path := filepath.Join(root, file)
		must(0, os.MkdirAll(filepath.Dir(path), 0o777))
		must(0, os.WriteFile(path, nil, 0o666))
		folders = append(folders, filepath.Dir(path))
	}
	for runtime, want := range map[string]string{
		"amdhip64_7.dll": "new/hiprtc0701.dll", "amdhip64_6.dll": "old/hiprtc0604.dll",
		"libamdhip64.so.7": "system/libhiprtc.so.7", "libamdhip64.so.6": "old/libhiprtc.so.6",
	} {
		got := compilerPath(filepath.Join(root, "system", runtime), folders)
		if got != filepath.Join(root, want) {
			t.Errorf("%s goes with %s, not %s", runtime, want, got)
		}
	}
}
