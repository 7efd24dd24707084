package driver

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gustgpu/gust/internal/testing/bindingtest"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

// includeFlags lets the C compiler find CUDA's headers, and do without OpenGL's.
func includeFlags(t *testing.T) []string {
	t.Helper()
	gl := bindingtest.WriteFile(t, "GL/gl.h", "#pragma once\ntypedef unsigned GLuint, GLenum;\n")
	return []string{"-isystem", bindingtest.ToolkitPath(t, HeaderVersion, "include"), "-I", filepath.Dir(filepath.Dir(gl))}
}

func preprocess(t *testing.T, source string) string {
	t.Helper()
	args := append(includeFlags(t), "-E", "-P", bindingtest.WriteFile(t, "source.c", source))
	text, err := os.ReadFile(testenv.CompileC(t, "source.i", args...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// callAll calls each generated method of lib with zero values, and returns the
// errors by method.
func callAll(lib *Lib) map[string]error {
	errs := map[string]error{}
	for m, method := range reflect.ValueOf(lib).Methods() {
		if m.Name == "In" || m.Name == "Path" {
			continue
		}
		var args []reflect.Value
		for in := range method.Type().Ins() {
			args = append(args, reflect.Zero(in))
		}
		results := method.Call(args)
		errs[m.Name], _ = results[len(results)-1].Interface().(error)
	}
	return errs
}

// symbolsByMethod learns what each method asks for from a driver with nothing.
func symbolsByMethod(t *testing.T) map[string]string {
	t.Helper()
	names := map[string]string{}
	for method, err := range callAll(&Lib{impl: struct{}{}}) {
		missing, ok := errors.AsType[*MissingError](err)
		if !ok {
			t.Fatalf("%s: got %v, want a MissingError", method, err)
		}
		names[method] = missing.Symbol
	}
	return names
}

func TestLayoutsAndConstants(t *testing.T) {
	bindingtest.Check(t, facts, "cudaGL.h", includeFlags(t)...)
}

func TestSymbolsAreThoseTheHeaderPicks(t *testing.T) {
	bound := symbolsByMethod(t)
	versioned := regexp.MustCompile(`^(.*)V(\d)$`)
	source := "#include <cudaGL.h>\n"
	for method, symbol := range bound {
		m := versioned.FindStringSubmatch(method)
		if m == nil {
			source += fmt.Sprintf("picked %s cu%[1]s\n", method)
		} else if want := strings.TrimSuffix("cu"+m[1]+"_v"+m[2], "_v1"); symbol != want {
			t.Errorf("%s calls %s, want %s", method, symbol, want)
		}
	}
	picks := regexp.MustCompile(`picked (\w+) +(\w+)`).FindAllStringSubmatch(preprocess(t, source), -1)
	if want := strings.Count(source, "picked"); len(picks) != want {
		t.Fatalf("the preprocessor gave %d names, want %d", len(picks), want)
	}
	for _, pick := range picks {
		if method, want := pick[1], pick[2]; bound[method] != want {
			t.Errorf("%s calls %s, want %s", method, bound[method], want)
		}
	}
}

func TestEveryFunctionIsBound(t *testing.T) {
	bound := map[string]bool{}
	for _, symbol := range symbolsByMethod(t) {
		bound[symbol] = true
	}
	declaration := regexp.MustCompile(`CUresult\s+(cu\w+)\s*\(`)
	for header, want := range map[string]int{"cuda.h": 449, "cudaGL.h": 449 + 12} {
		declared := declaration.FindAllStringSubmatch(preprocess(t, "#include <"+header+">\n"), -1)
		if len(declared) != want {
			t.Errorf("%s declares %d functions, want %d", header, len(declared), want)
		}
		for _, d := range declared {
			if !bound[d[1]] {
				t.Errorf("%s of %s is not bound", d[1], header)
			}
		}
	}
}

// The generator infers which typedef belongs to which symbol, and takes the
// versions, and the older symbols' signatures, from that. With this macro the
// header declares every symbol itself.
func TestVersionsHaveTheirSymbolsSignatures(t *testing.T) {
	var same []bindingtest.Fact
	suffix := regexp.MustCompile(`_v\d$`)
	for _, s := range symbols {
		same = append(same, bindingtest.Fact{Go: 1, C: fmt.Sprintf(
			"__builtin_types_compatible_p(__typeof__(&%s), PFN_%s_v%d)", s.Name, suffix.ReplaceAllString(s.Name, ""), s.Since)})
	}
	flags := slices.Concat(includeFlags(t), []string{"-D__CUDA_API_VERSION_INTERNAL", "-include", "cudaTypedefs.h"})
	bindingtest.Check(t, same, "cudaGLTypedefs.h", flags...)
}

func TestEverySymbolIsInTheStub(t *testing.T) {
	lib, err := LoadFile(bindingtest.ToolkitPath(t, HeaderVersion, "lib/stubs/libcuda.so"))
	if err != nil {
		t.Fatal(err)
	}
	errs := callAll(lib)
	if len(errs) != len(symbols) {
		t.Errorf("%d methods for %d symbols", len(errs), len(symbols))
	}
	for method, err := range errs {
		if !errors.Is(err, ErrStubLibrary) {
			t.Errorf("%s: got %v, want %v", method, err, ErrStubLibrary)
		}
	}
}
