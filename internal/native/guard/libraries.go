package guard

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gustgpu/gust/internal/native/ffi"
)

// FirstLibrary returns the one library, or none, that [ffi.Find] would load for names.
func FirstLibrary(names []string) []string {
	for _, folder := range append([]string{""}, ffi.Folders()...) {
		for _, name := range names {
			library := filepath.Join(folder, name)
			if _, err := os.Stat(library); err != nil && folder != "" {
				continue
			}
			if !preload(library).absent {
				return []string{library}
			}
		}
	}
	return nil
}

// OpenCLDrivers returns the libraries that an OpenCL loader may load.
func OpenCLDrivers() []string {
	drivers := filepath.SplitList(os.Getenv("OCL_ICD_FILENAMES"))
	places := []string{"/etc/OpenCL/vendors"}
	for _, folder := range append(filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")), ffi.Folders()...) {
		places = append(places, filepath.Join(folder, "../etc/OpenCL/vendors"))
	}
	path := os.Getenv("OPENCL_VENDOR_PATH")
	if path != "" {
		places = []string{path}
	}
	var files []string
	chosen := os.Getenv("OCL_ICD_VENDORS") // a folder, one of its files, or a library
	info, err := os.Stat(chosen)
	switch {
	case err == nil && info.IsDir():
		places = []string{chosen}
	case strings.HasSuffix(chosen, ".icd"):
		files, places = []string{chosen, filepath.Join(places[0], chosen)}, nil
	case chosen != "":
		return append(drivers, chosen)
	}
	for _, place := range places {
		entries, _ := os.ReadDir(place)
		for _, entry := range entries {
			if strings.HasSuffix(entry.Name(), ".icd") {
				files = append(files, filepath.Join(place, entry.Name()))
			}
		}
	}
	for _, file := range files {
		content, _ := os.ReadFile(file)
		if len(bytes.TrimSpace(content)) > 0 {
			drivers = append(drivers, string(bytes.TrimSpace(content)))
		}
	}
	slices.Sort(drivers)
	return slices.Compact(drivers)
}
