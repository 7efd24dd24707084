package ffi

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestFind(t *testing.T) {
	image, err := os.ReadFile(fixture(t).Path())
	if err != nil {
		t.Fatal(err)
	}
	install := func(t *testing.T, variable, sub, name string, content []byte) string {
		root := t.TempDir()
		t.Setenv(variable, root)
		path := filepath.Join(root, sub, name)
		if err := errors.Join(os.Mkdir(filepath.Dir(path), 0o777), os.WriteFile(path, content, 0o666)); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for _, variable := range rootVariables {
		for _, sub := range []string{"lib", "lib64"} {
			t.Run(variable+"/"+sub, func(t *testing.T) {
				name := "libgust" + variable + sub + ".so.1"
				want := install(t, variable, sub, name, image)
				l, err := Find([]string{"libgustabsent.so", name}, "empty")
				if err != nil || l.Path() != want {
					t.Fatalf("found %v, %v; want %s", l, err, want)
				}
				if l.Lookup("absent") != 0 {
					t.Error("found a function that is not there")
				}
			})
		}
	}
	for _, c := range []struct {
		name, file, symbol, want string
		content                  []byte
	}{
		{"absent", "other.so", "empty", "was not found by the system's loader or in", image},
		{"damaged", "libgustx.so", "empty", "could not be loaded", []byte("text")},
		{"another library", "libgustx.so", "cuInit", "does not export cuInit", image},
	} {
		t.Run(c.name, func(t *testing.T) {
			path := install(t, "CUDA_PATH", "lib", c.file, c.content)
			_, err := Find([]string{"libgustx.so"}, c.symbol)
			if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), filepath.Dir(path)) {
				t.Errorf("error %v, want one with %q and the folder", err, c.want)
			}
		})
	}
}

func TestFoldersOnWindows(t *testing.T) {
	root := t.TempDir()
	for _, variable := range rootVariables {
		t.Setenv(variable, "")
	}
	t.Setenv("ProgramFiles", root)
	t.Setenv("HIP_PATH", filepath.Join(root, "chosen"))
	var want []string
	for _, folder := range []string{"chosen/bin", "NVIDIA GPU Computing Toolkit/CUDA/v13.0/bin", "AMD/ROCm/7.1/bin", "AMD/ROCm/6.4/bin"} {
		path := filepath.Join(root, folder)
		if err := os.MkdirAll(path, 0o777); err != nil {
			t.Fatal(err)
		}
		want = append(want, path)
	}
	if got := foldersOn("windows"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
