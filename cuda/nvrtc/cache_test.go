package nvrtc

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gustgpu/gust/internal/core/diskcache"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

// storeValue is a kernel whose PTX shows the macro VALUE.
const storeValue = "\n__global__ void k(int *p) { *p = VALUE; }"

func TestCacheNoticesFiles(t *testing.T) {
	needNVRTC(t)
	const before, after = "#define VALUE 1111\n", "#define VALUE 2222\n"
	type files = map[string]string
	for name, c := range map[string]struct {
		source       string
		first, later files
		uncacheable  bool
	}{
		"an edit":           {source: `#include "v.h"`, first: files{"src/v.h": before}, later: files{"src/v.h": after}},
		"a byte-order mark": {source: `#include <v.h>`, first: files{"late/v.h": byteOrderMark + before}, later: files{"late/v.h": byteOrderMark + after}},
		"three levels down": {source: `#include <a/1.h>`, first: files{"late/a/1.h": `#include "b/2.h"`, "late/a/b/2.h": `#include "../v.h"`, "late/a/v.h": before}, later: files{"late/a/v.h": after}},
		"an earlier folder": {source: `#include <v.h>`, first: files{"late/v.h": before}, later: files{"early/v.h": after}},
		"a new neighbour":   {source: `#include <1.h>`, first: files{"late/1.h": `#include "v.h"`, "early/v.h": before}, later: files{"late/v.h": after}},
		"through memory":    {source: `#include "memory.h"`, first: files{"late/v.h": before}, later: files{"late/v.h": after}},
		"include_next":      {source: `#include <v.h>`, first: files{"early/v.h": "#include_next <v.h>", "late/v.h": before}, later: files{"late/v.h": after}},
		"odd spelling":      {source: "/* ' */ %:/**/inc\\\r\nlude/*\n*/\"v.h\"", first: files{"src/v.h": before}, later: files{"src/v.h": after}},
		"has_include":       {source: "#if defined(__has_include) && __has_include(<v.h>)\n" + after + "#else\n" + before + "#endif", later: files{"late/v.h": ""}},
		"a computed name":   {source: "#define NAME <v.h>\n#include NAME", first: files{"late/v.h": before}, later: files{"late/v.h": after}, uncacheable: true},
		"a computed test":   {source: "#define HAS(x) __has_include(x)\n#if HAS(<v.h>)\n" + after + "#else\n" + before + "#endif", later: files{"late/v.h": ""}, uncacheable: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			opts := &Options{Filename: "src/k.cu", IncludeDirs: []string{"early", "late"}, Headers: files{"memory.h": "#include <v.h>"}, CacheDir: "cache"}
			expect := func(value string, cached bool) {
				t.Helper()
				if p := mustCompile(t, c.source+storeValue, opts); p.Cached != cached || !bytes.Contains(p.PTX, []byte(value)) {
					t.Errorf("cached is %v, want %v and %s in:\n%s", p.Cached, cached, value, p.PTX)
				}
			}
			writeFiles(t, c.first)
			expect("1111", false)
			expect("1111", !c.uncacheable)
			writeFiles(t, c.later)
			expect("2222", false)
		})
	}
}

func fingerprintOf(t *testing.T, target, source string, opts Options, change func(*library)) (diskcache.Key, bool) {
	t.Helper()
	j, err := newJob(source, &opts, func(*library) (string, error) { return target, nil })
	if err != nil {
		t.Fatal(err)
	}
	if change != nil {
		j.lib = new(*j.lib)
		change(j.lib)
	}
	return j.fingerprint()
}

func TestFingerprintCoversEveryOption(t *testing.T) {
	needNVRTC(t)
	seen := map[diskcache.Key]bool{}
	distinct := func(key diskcache.Key, known bool) {
		t.Helper()
		if !known || seen[key] {
			t.Errorf("fingerprint %d: known %v, seen before %v", len(seen), known, seen[key])
		}
		seen[key] = true
	}
	for _, opts := range []Options{
		{}, {Filename: "a.cu"}, {LineInfo: true}, {Relocatable: true}, {LTO: true}, {IncludeDirs: []string{"a"}}, {Names: []string{"a"}}, {Flags: []string{"--std=c++17"}},
		{Defines: []string{"a", "b"}}, {Defines: []string{"a b"}},
		{Headers: map[string]string{"a": "bc"}}, {Headers: map[string]string{"ab": "c"}}, {Headers: map[string]string{"a": "b"}},
	} {
		distinct(fingerprintOf(t, "sm_80", "", opts, nil))
	}
	distinct(fingerprintOf(t, "sm_90", "", Options{}, nil))
	distinct(fingerprintOf(t, "sm_80", " ", Options{}, nil))
	distinct(fingerprintOf(t, "sm_80", "", Options{}, func(lib *library) { lib.identity = "a patch release" }))
}

func TestWhatIsNotCached(t *testing.T) {
	needNVRTC(t)
	for name, c := range map[string]struct {
		source string
		opts   Options
	}{
		"the time":            {source: "const char *t = __TIME__;"},
		"the date in a macro": {opts: Options{Defines: []string{"BUILT=__DATE__"}}},
		"a folder in a flag":  {opts: Options{Flags: []string{"-Iheaders"}}},
		"a header in a flag":  {opts: Options{Flags: []string{"--pre-include=a.h"}}},
		"a trigraph":          {source: "??=include <a.h>"},
	} {
		if _, known := fingerprintOf(t, "sm_80", c.source, c.opts, nil); known {
			t.Errorf("%s would be cached", name)
		}
	}
	folder := t.TempDir()
	mustCompile(t, "", &Options{CacheDir: folder, NoCache: true})
	if files, _ := os.ReadDir(folder); len(files) > 0 {
		t.Errorf("NoCache wrote %v", files)
	}
}

func TestCacheOutlivesTheProcess(t *testing.T) {
	needNVRTC(t)
	opts := &Options{CacheDir: os.Getenv("GUST_TEST_CACHE"), Defines: []string{"VALUE=1"}}
	if opts.CacheDir == "" {
		opts.CacheDir = t.TempDir()
		mustCompile(t, storeValue, opts)
	}
	if testenv.InOwnProcess(t, "GUST_TEST_CACHE="+opts.CacheDir) && !mustCompile(t, storeValue, opts).Cached {
		t.Error("another process compiled again")
	}
}

func TestUnwritableCache(t *testing.T) {
	needNVRTC(t)
	file := filepath.Join(t.TempDir(), "file")
	writeFiles(t, map[string]string{file: ""})
	for range 2 {
		if mustCompile(t, "", &Options{CacheDir: file}).Cached {
			t.Error("cached in a folder that cannot exist")
		}
	}
}

func TestTheCacheKeepsAllOfAProgram(t *testing.T) {
	c := cacheFor(&Options{CacheDir: t.TempDir()})
	want := &Program{Target: "sm_80", PTX: []byte("ptx"), Cubin: []byte("cubin"), Log: "log", Names: map[string]string{"a": "b"}}
	c.store(diskcache.Key{1}, want)
	want.Cached = true
	if got, _ := c.load(diskcache.Key{1}); !cmp.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
