package compiler

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/internal/compiler/front"
	"github.com/gustgpu/gust/internal/compiler/opt"
	"github.com/gustgpu/gust/internal/compiler/randomgo"
	"github.com/gustgpu/gust/internal/core/program"
	"github.com/gustgpu/gust/launch"
)

var (
	kernelCount = flag.Int("kernels", 100, "the number of random kernels")
	firstSeed   = flag.Uint64("seed", 1, "the seed of the first random kernel")
	record      = flag.String("record", "", "save the comparisons in this `folder`, for a machine that has no Go, and run none")
	replay      = flag.String("replay", "", "run the saved comparisons that this `pattern` matches")
)

func init() { opt.Verifying = true }

const threads, outputs = 64, randomgo.Outputs

// A comparison is some functions as gust compiled them, and what they did as Go.
// Each is a func(t int, in, out []uint64), which runs once for each t below threads.
type comparison struct {
	Program string
	In      []uint64
	Want    map[string]outcome
}

type outcome struct {
	Out    []uint64
	Panics []string // by thread
}

func inputs() []uint64 {
	in := []uint64{0, 1, 2, 1<<64 - 1, 1 << 63, 1<<63 - 1, 1 << 31, 1<<31 - 1, 1<<32 - 1, 1 << 32, 1<<64 - 1<<31, 127, 128, 255, 1 << 15, 1<<16 - 1}
	random := rand.New(rand.NewPCG(1, 2))
	for len(in) < 41 {
		in = append(in, uint64(random.Int64()<<1>>random.IntN(64)))
	}
	random.Shuffle(len(in), func(i, j int) { in[i], in[j] = in[j], in[i] })
	return in
}

const hostMain = `package main

import ("encoding/gob"; "fmt"; "os"; "github.com/gustgpu/gust/kernel")

const threads, outputs = %d, %d

func main() {
	type outcome struct { Out []uint64; Panics []string }
	in, outcomes := %#v, map[string]outcome{}
	for name, f := range cases {
		o := outcome{make([]uint64, threads*outputs), make([]string, threads)}
		for t := range threads {
			func() {
				defer func() {
					if p := recover(); p != nil { o.Panics[t] = fmt.Sprint(p) }
				}()
				f(t, in, o.Out[t*outputs:][:outputs:outputs])
			}()
		}
		outcomes[name] = o
	}
	gob.NewEncoder(os.Stdout).Encode(outcomes)
}

//gust:nobounds
func own(in, out []uint64) (int, []uint64, []uint64) {
	t := kernel.Global().X
	return t, in, out[t*outputs:][:outputs:outputs]
}

var cases = map[string]func(int, []uint64, []uint64){%s}
`

var caseNames = regexp.MustCompile(`(?m)^func (\w+)\(\w+ int, \w+, out \[\]uint64\)`)

func needGo(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("needs the go command")
	}
}

// skipUnderRace skips a long test of the compiler's results, which the race detector would make ten times as long.
func skipUnderRace(t *testing.T) {
	t.Helper()
	info, ok := debug.ReadBuildInfo()
	if ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("runs without the race detector")
	}
}

// prepare compiles the functions of some files in both ways, and runs Go's.
func prepare(t *testing.T, sources ...string) *comparison {
	t.Helper()
	c, dir := &comparison{In: inputs()}, t.TempDir()
	var table, wrappers string
	for _, match := range caseNames.FindAllStringSubmatch(strings.Join(sources, "\n"), -1) {
		table += fmt.Sprintf("%q: %s, ", "K"+match[1], match[1])
		wrappers += fmt.Sprintf("//gust:kernel\nfunc K%s(in, out []uint64) { %[1]s(own(in, out)) }\n", match[1])
	}
	var files []string
	for i, source := range append(sources, fmt.Sprintf(hostMain, threads, outputs, c.In, table)+wrappers) {
		files = append(files, filepath.Join(dir, fmt.Sprint("part", i, ".go")))
		check(t, os.WriteFile(files[i], []byte(source), 0o666))
	}
	host := exec.Command("go", append([]string{"run", "-gcflags=-N -l"}, files...)...)
	host.Stderr = os.Stderr
	results, err := host.Output()
	check(t, err)
	check(t, gob.NewDecoder(bytes.NewReader(results)).Decode(&c.Want))
	c.Program = compileFiles(t, files...).String()
	return c
}

// load loads packages as gust build would, with some files hidden.
func load(ctx context.Context, dir string, mode packages.LoadMode, tests bool, hidden []string, patterns ...string) ([]*packages.Package, error) {
	l := &loader{dir: dir, overlay: make(map[string][]byte)}
	for _, path := range hidden {
		l.overlay[path] = []byte(hiddenFile)
	}
	return l.load(ctx, mode, tests, patterns...)
}

func compileFiles(t *testing.T, files ...string) *program.Program {
	t.Helper()
	loaded, err := load(t.Context(), "", front.LoadMode, false, nil, files...)
	check(t, err)
	compiled, err := compileAll(loaded[0])
	check(t, err)
	return compiled
}

// compileAll compiles the kernels of a package, to run apart from its program.
func compileAll(p *packages.Package) (*program.Program, error) {
	kernels, err := kernelsIn(p, p.Syntax)
	if err != nil {
		return nil, err
	}
	compiled, err := compile(p, kernels, true)
	if err != nil {
		return nil, err
	}
	return compiled.Program, nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// runOrRecord runs a comparison and has ptxas check its code, or else saves it.
func (c *comparison) runOrRecord(t *testing.T, name string) {
	t.Helper()
	if *record == "" {
		c.run(t, gusttest.Context(t))
		t.Run("ptxas", func(t *testing.T) { assemble(t, c.Program) })
		return
	}
	var file bytes.Buffer
	check(t, gob.NewEncoder(&file).Encode(c))
	check(t, os.WriteFile(filepath.Join(*record, name+".gob"), file.Bytes(), 0o666))
}

// run returns the number of kernels, and of their threads that panicked.
func (c *comparison) run(t *testing.T, cu *cuda.Context) (kernels, panics int) {
	t.Helper()
	parsed, err := program.Parse(c.Program)
	check(t, err)
	s, err := cu.NewStream(nil)
	check(t, err)
	defer s.Close()
	in, err := cuda.Alloc[uint64](cu, len(c.In))
	check(t, err)
	defer in.Close()
	out, err := cuda.Alloc[uint64](cu, threads*outputs)
	check(t, err)
	defer out.Close()
	check(t, in.Write(t.Context(), s, c.In))

	p, got := launch.NewProgram(c.Program), make([]uint64, out.Len())
	for i, k := range parsed.Kernels {
		check(t, cuda.Fill(s, out, uint64(0)))
		check(t, s.Launch(launch.Grid(2).Block(threads/2), p.Call(i, in, out)))
		err := out.Read(t.Context(), s, got)
		fault, faulted := errors.AsType[*launch.FaultError](err)
		if !faulted {
			check(t, err)
		}
		want := c.Want[k.Name]
		if problem := want.differs(k.Name, got, fault); problem != "" {
			t.Errorf("%s: %s", k.Name, problem)
		}
		panics += len(slices.DeleteFunc(slices.Clone(want.Panics), func(p string) bool { return p == "" }))
	}
	return len(parsed.Kernels), panics
}

// differs goes by the function's name. The results of near… are float64s that may be off
// by 1 part in 10^13. Only fault… and random… may panic, and the first must, with Go's
// words: in a statement that could panic twice, Go does not say which comes first.
func (want outcome) differs(name string, got []uint64, fault *launch.FaultError) string {
	for i := range got {
		x, y := math.Float64frombits(got[i]), math.Float64frombits(want.Out[i])
		near := math.Abs(x-y) <= 1e-13*math.Abs(y) && !math.IsInf(y, 0) || math.IsNaN(x) && math.IsNaN(y)
		if got[i] != want.Out[i] && (!near || !strings.HasPrefix(name, "Knear")) {
			return fmt.Sprintf("thread %d has out[%d] = %#x (%v), and in Go %#x (%v); fault %v, and in Go %q", i/outputs, i%outputs, got[i], x, want.Out[i], y, fault, want.Panics[i/outputs])
		}
	}
	exact := strings.HasPrefix(name, "Kfault")
	if fault == nil {
		if first := slices.Max(want.Panics); first != "" || exact {
			return fmt.Sprintf("no fault, and in Go %q", first)
		}
		return ""
	}
	inGo := want.Panics[fault.Block[0]*threads/2+fault.Thread[0]]
	if inGo == "" || !strings.HasPrefix(name, "Krandom") && (!exact || !strings.HasSuffix(inGo, strings.TrimPrefix(fault.Reason, "panic: "))) {
		return fmt.Sprintf("%v, and in Go %q", fault, inGo)
	}
	return ""
}

func TestLanguage(t *testing.T) {
	skipUnderRace(t)
	needGo(t)
	t.Parallel()
	paths, err := filepath.Glob("testdata/language/*.go")
	check(t, err)
	var sources []string
	for _, path := range paths {
		source, err := os.ReadFile(path)
		check(t, err)
		sources = append(sources, string(source))
	}
	prepare(t, sources...).runOrRecord(t, "language")
}

// loadBodies loads a package with a kernel K0, K1 and so on for each body, on lines 100,
// 101 and so on.
func loadBodies(t *testing.T, declarations string, bodies []string) *packages.Package {
	t.Helper()
	needGo(t)
	text := `package p; import ("fmt"; "sync/atomic"; "unsafe"; "github.com/gustgpu/gust/kernel")` + "\n" + declarations
	for i, body := range bodies {
		if !strings.HasPrefix(body, "(") {
			body = "(x, y []int32, n int) {" + body + "}"
		}
		text += fmt.Sprintf("\n//gust:kernel\nfunc /*line k.go:%d:1*/ K%d%s\n", 100+i, i, body)
	}
	path := filepath.Join(t.TempDir(), "k.go")
	check(t, os.WriteFile(path, []byte(text), 0o666))
	loaded, err := load(t.Context(), "", front.LoadMode, false, nil, path)
	check(t, err)
	return loaded[0]
}
