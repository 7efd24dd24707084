package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/gustgpu/gust/internal/core/source"
)

// inUsersModule moves the test to a copy of testdata/user, in which the folder lib is a module of its own.
func inUsersModule(t *testing.T) {
	t.Helper()
	original, _ := filepath.Abs("testdata/user")
	inModule(t, map[string]string{})
	if err := os.CopyFS(".", os.DirFS(original)); err != nil {
		t.Fatal(err)
	}
	requirements := read(t, "go.mod")
	save(t, "lib/go.mod", strings.Replace(requirements, "example.com/user", "example.com/lib", 1))
	save(t, "go.mod", requirements+"require example.com/lib v0.0.0\nreplace example.com/lib => ./lib\n")
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// edit replaces text in a file, and returns a function that puts the old text back.
func edit(t *testing.T, path string, oldAndNew ...string) (undo func()) {
	t.Helper()
	before := read(t, path)
	after := strings.NewReplacer(oldAndNew...).Replace(before)
	if after == before {
		t.Fatalf("%s has none of %q", path, oldAndNew)
	}
	save(t, path, after)
	return func() { save(t, path, before) }
}

// prints runs a command, and fails unless it succeeds and its output has some text.
func prints(t *testing.T, command string, wants ...string) {
	t.Helper()
	words := strings.Fields(command)
	output, err := exec.Command(words[0], words[1:]...).CombinedOutput()
	for _, want := range append(wants, "") {
		if err != nil || !strings.Contains(string(output), want) {
			t.Fatalf("%s: %v, and no %q in:\n%s", command, err, want, output)
		}
	}
}

var freshOutput = []string{
	"weigh [137 0 0 0] <nil>", "scale [2 4 6 8] <nil>", "square [1 16 81 256] <nil>", "negate [-1 -2 -3 -4] <nil>", "literal [3 6 9 12] <nil>",
	"first [5 10 15 20] <nil>", "second [6 7 8 9] <nil>", "transpose [1 3 2 4] <nil>", "sum [4 0 0 0] <nil>", "allocations 0",
}

func TestAUsersProgram(t *testing.T) {
	inUsersModule(t)
	succeeds(t, "build ./... example.com/lib")
	prints(t, "go build -o fresh.exe .")

	t.Run("instances", func(t *testing.T) {
		prints(t, "./fresh.exe", freshOutput...)
		prints(t, "go test -vet=off .")
		for path, want := range map[string]int{"lib/kernels_gust.go": 1, "kernels_gust.go": 7, "kernels_gust_test.go": 10} {
			if got := strings.Count(read(t, path), "\ninstance "); got != want {
				t.Errorf("%s has %d instances, want %d", path, got, want)
			}
		}
		if strings.Contains(read(t, "fresh.exe"), "table[i] + tile") {
			t.Error("the binary has source text")
		}
	})

	t.Run("another tag", func(t *testing.T) {
		prints(t, "go run -tags fast .", `the tile of example.com/user/weights/slow.go, which is only for builds with "!fast && !purego"`, freshOutput[1])
	})

	t.Run("a string that the linker sets", func(t *testing.T) {
		prints(t, "go run -ldflags=-X=example.com/lib.digits=000 .", "the variable lib.digits has another value", freshOutput[1])
		prints(t, "go test -vet=off -c -o middle.exe ./middle")
	})

	t.Run("another way of rounding", func(t *testing.T) {
		if !source.RoundsPlainly() {
			t.Skip("needs a host that rounds as the build does")
		}
		prints(t, "./fresh.exe", "euler [2.7182817 0 0 0] <nil>")
		t.Setenv("GODEBUG", "cpu.fma=off")
		prints(t, "./fresh.exe", "kernel Euler has the value of example.com/lib.euler from build time", freshOutput[0])
	})

	t.Run("harmless edits", func(t *testing.T) {
		const moved = "func (s shift) Apply(x float32) float32 { return s.by + x }\n"
		defer edit(t, "weights/weights.go", "\n", "\r\n", "package", "\ufeffpackage", "return 1", "return 2", "Bias", "Bias // a comment\n\tmore", "20}", "20,\n}")()
		defer edit(t, "main.go", moved, "")()
		save(t, "moved.go", "package main\n"+moved)
		defer save(t, "moved.go", "package main\n")
		prints(t, "go run .", freshOutput...)
	})

	t.Run("stale", func(t *testing.T) {
		defer edit(t, "weights/weights.go", "10, 20", "10, 30")()
		defer edit(t, "lib/lib.go", "return -x", "return x")()
		defer edit(t, "main.go", "x * x", "x * x * x", "// more", `show("new", func(y span) *gust.Event { return lib.Apply(q, y, x, struct{ shift }{}) })`)()
		stale := []string{
			"table in " + inHere("weights/weights.go") + " has changed", "negation.Apply in " + inHere("lib/lib.go"), "square.Apply in " + inHere("main.go"),
			"run go generate", "example.com/lib.Map[float32, float32, struct { main.shift }] has not been built", freshOutput[1],
		}
		prints(t, "go run .", append(stale, "gust build, in "+filepath.ToSlash(inHere(".")))...)
		save(t, "main.go", read(t, "main.go")) // the file is now newer than the binary in the go command's cache
		prints(t, "go run .", stale...)
		prints(t, "./fresh.exe", freshOutput...)

		t.Run("a copy", func(t *testing.T) {
			binary := read(t, "fresh.exe")
			t.Chdir(t.TempDir())
			if err := os.WriteFile("copy.exe", []byte(binary), 0o777); err != nil {
				t.Fatal(err)
			}
			prints(t, "./copy.exe", freshOutput...)
		})

		t.Run("a copy in the module", func(t *testing.T) {
			if runtime.GOOS != "linux" {
				t.Skip("needs Linux")
			}
			for range 2 { // first a new file, and then over that one
				if err := os.WriteFile("copy.exe", []byte(read(t, "fresh.exe")), 0o777); err != nil {
					t.Fatal(err)
				}
				prints(t, "./copy.exe", freshOutput...)
				save(t, "main.go", read(t, "main.go"))
			}
			// The second build only sets the time of the binary, which is not a copy for all that.
			prints(t, "go build -o stale.exe .")
			save(t, "main.go", read(t, "main.go"))
			prints(t, "go build -o stale.exe .")
			prints(t, "./stale.exe", stale...)
		})
	})

	t.Run("refusals", func(t *testing.T) {
		defer edit(t, "main.go", "type square struct{}", "type square struct{ table []int }", "s.by * x", "map[float32]float32{}[x]")()
		fails(t, "build", "a type argument can hold only numbers", "cannot use a map", "in kernel")
	})

	t.Run("no source", func(t *testing.T) {
		if err := os.Rename("middle", "elsewhere"); err != nil {
			t.Fatal(err)
		}
		prints(t, "./fresh.exe", freshOutput...)
	})
}

// inHere returns the absolute form of a path.
func inHere(path string) string {
	path, _ = filepath.Abs(path)
	return path
}

func TestKernelsBehindConstraints(t *testing.T) {
	const kernel = "\n\npackage k\n\n//gust:kernel\nfunc K(y []float32) { y[0] = float32(^uint(0) >> 40) }\n"
	inModule(t, map[string]string{"doc.go": "package k\n", "k_linux.go": kernel, "other.go": "//go:build other && !linux" + kernel})
	generated := func() (names string) {
		paths, _ := fs.Glob(os.DirFS("."), "kernels_gust*")
		return strings.Join(paths, " ")
	}
	t.Setenv("GOOS", "linux")
	succeeds(t, "build")
	onLinux := read(t, "kernels_gust.go")

	t.Setenv("GOOS", "windows")
	t.Setenv("GOARCH", "386")
	succeeds(t, "build")
	succeeds(t, "build --tags other")
	const other = "kernels_gust.other-and-not-linux.go"
	if generated() != "kernels_gust.go "+other || read(t, "kernels_gust.go") != onLinux || !strings.Contains(onLinux, "\n//go:build linux\n") {
		t.Fatalf("the files are %s, and the one for Linux was\n%s", generated(), onLinux)
	}
	code := func(text string) string { return strings.Split(strings.Split(text, "\ncode\n")[1], "`")[0] }
	if code(read(t, other)) != code(onLinux) {
		t.Errorf("with a 32-bit GOARCH, the code is %s", code(read(t, other)))
	}

	// A file keeps its kernels when another takes its name.
	save(t, "doc.go", "package k\n\n//gust:kernel\nfunc Everywhere() {}\n")
	succeeds(t, "build")
	if read(t, "kernels_gust.linux.go") != onLinux {
		t.Error("the file for Linux has changed")
	}

	save(t, "doc.go", "package k\n\nfunc broken( {}\n")
	fails(t, "build", "doc.go:3")
	save(t, "doc.go", "package k\n")
	save(t, "other.go", "package k\n")
	succeeds(t, "build")
	if generated() != "kernels_gust.go" || read(t, "kernels_gust.go") != onLinux {
		t.Errorf("the files are %s", generated())
	}
}

func TestAConstantOfAFallback(t *testing.T) {
	inModule(t, map[string]string{
		"fast.go": "//go:build !purego\n\npackage k\n\nconst tile = 32\n\nfunc sum(x []int) int\n",
		"slow.go": "//go:build purego\n\npackage k\n\nconst tile = 16\n\nfunc sum(x []int) int { return x[0] + tile }\n",
		"fast.s":  "//go:build !purego\n",
		"k.go":    "package k\n\n//gust:kernel\nfunc K(x []int) { x[0] = sum(x) }\n",
	})
	succeeds(t, "build")
	edit(t, "k.go", "sum(x)", "tile")
	fails(t, "build", `the constant tile is only for builds with "purego"`)
	succeeds(t, "build --tags purego")
	if !strings.Contains(read(t, "kernels_gust.go"), ` if "purego"`) {
		t.Error("the program would take any build")
	}
	edit(t, "k.go", "package", "//go:build !purego\n\npackage")
	fails(t, "build", "move the kernels to another file")
}
