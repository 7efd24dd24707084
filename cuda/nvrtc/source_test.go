package nvrtc

import (
	"errors"
	"strings"
	"testing"

	"github.com/gustgpu/gust/cuda"
)

func kernelWith(body string) string { return "__global__ void k(int *p, int x) {\n" + body + "\n}" }

func TestSourcesBeyondTheLimits(t *testing.T) {
	times := strings.Repeat
	for name, c := range map[string]struct{ source, want string }{
		"size":        {times(" ", maxSourceSize+1), "32 MiB"},
		"NUL":         {"\n\n\x00", "source.cu(3) has a NUL"},
		"UTF-16":      {"\xff\xfei\x00n\x00t\x00", "UTF-16"},
		"parentheses": {kernelWith(times("(", 2000)), "source.cu(2) is nested"},
		"blocks":      {kernelWith(times("{ x++; ", 2000)), "nested"},
		"templates":   {kernelWith(times("A<int, ", 2000)), "nested"},
		"a macro":     {"#define A \\\n1\n#define B " + times("(", 2000), "source.cu(3) is nested"},
		"operators":   {kernelWith(times("!", 200_000)), "tokens"},
		"else if":     {kernelWith(times("if (x) { x++; } else ", 30_000)), "tokens"},
	} {
		if _, err := CompileFor(t.Context(), "compute_80", c.source, nil); !errors.Is(err, cuda.ErrInvalid) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want an invalid argument with %q", name, err, c.want)
		}
	}
}

func TestLongSourcesAreNotDeep(t *testing.T) {
	times := strings.Repeat
	for name, source := range map[string]string{
		"a table":     "int t[][2] = {" + times("{-1, 2}, ", 50_000) + "};",
		"statements":  kernelWith(times("if (x < 1) { x = (x << 1) + p[x]; }", 20_000)),
		"comparisons": kernelWith("x = " + times("(x < 1) + x << 1 | x <= 2 | ", 2000) + "1;"),
		"directives":  times("#define A (1\n", 50_000),
		"comments":    times("/* ( */ // {\n", 2000),
		"literals":    times(`f("\"(", '(', R"x()" ( )x", 1'000);`, 2000),
	} {
		if err := checkSource(name, source); err != nil {
			t.Error(err)
		}
	}
}

// Each of these overflows a stack of 8 MiB.
func TestDeepSourcesDoNotCrash(t *testing.T) {
	needNVRTC(t)
	deep := strings.Repeat("(", 50_000) + "x" + strings.Repeat(")", 50_000)
	t.Chdir(t.TempDir())
	writeFiles(t, map[string]string{"deep.h": deep + "\n"})
	for _, body := range []string{
		"*p = " + strings.Repeat("!", maxStatementTokens-100) + "x;",
		"*p =\n#include \"deep.h\"\n;",
	} {
		if p := mustCompile(t, kernelWith(body), &Options{NoCache: true}); !strings.Contains(string(p.PTX), "st.global") {
			t.Errorf("the kernel stores nothing:\n%s", p.PTX)
		}
	}
}
