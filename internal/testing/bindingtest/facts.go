// Package bindingtest checks generated bindings against the C compiler.
package bindingtest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gustgpu/gust/internal/testing/testenv"
)

// Fact is a constant C expression, and the value that Go has for it.
type Fact struct {
	C  string
	Go int64
}

// prelude defines what facts may use. No Go type is aligned to more than 8.
const prelude = `
#include <stddef.h>
#define FIELD(T, name) (((T *)0)->name)
#define GO_ALIGNOF(T) (_Alignof(T) < 8 ? _Alignof(T) : 8)
`

// Check has the C compiler assert each fact, after including header. The flags
// go to the compiler.
func Check(t *testing.T, facts []Fact, header string, flags ...string) {
	t.Helper()
	var b strings.Builder
	fmt.Fprintf(&b, "#include <%s>\n%s", header, prelude)
	for _, f := range facts {
		fmt.Fprintf(&b, "_Static_assert((long long)(%s) == %dLL, \"Go has %[2]d for %[1]s\");\n", f.C, f.Go)
	}
	testenv.CompileC(t, "facts.o", append([]string{"-c", WriteFile(t, "facts.c", b.String())}, flags...)...)
}

// WriteFile writes text under a new temporary folder, and returns its path.
func WriteFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}
