package nvrtc

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

const (
	caller = `extern "C" __device__ float triple(float);
		template <class T> __global__ void apply(T *out, T x) { *out = triple(x); }`
	callee    = `extern "C" __device__ float triple(float x) { return 3 * x; }`
	calleePTX = `// The function that the caller lacks.
.version 7.0
.target sm_75
.address_size 64
.visible .func (.param .b32 result) triple(.param .b32 x)
{
	.reg .f32 %f;
	ld.param.f32 %f, [x];
	mul.f32 %f, %f, 3.0;
	st.param.f32 [result], %f;
	ret;
}
`
)

// linkRig compiles and links for the test's GPU, or for one like the software device.
type linkRig struct {
	*cudatest.Rig
	t      *testing.T
	target string
}

func newLinkRig(t *testing.T) linkRig {
	needNVRTC(t)
	if _, err := Linker(); err != nil {
		testenv.Missing(t, testenv.Toolkit, err)
	}
	r := cudatest.New(t)
	capability := r.Cu.Device().Info().Capability
	return linkRig{r, t, fmt.Sprintf("sm_%d%d", capability.Major, capability.Minor)}
}

func (r linkRig) software() bool { return r.Cu.Lib().Path() == "" }

func (r linkRig) compile(source string, lto bool) *Program {
	r.t.Helper()
	opts := &Options{Relocatable: true, LTO: lto}
	if source == caller {
		opts.Names = []string{"apply<float>"}
	}
	return cudatest.Must(CompileFor(r.Ctx, r.target, source, opts))(r.t)
}

func (r linkRig) link(opts *LinkOptions, inputs ...Input) (*Program, error) {
	return LinkFor(r.Ctx, r.target, inputs, opts)
}

// check runs the linked caller if the device can, and else looks at its symbols.
func (r linkRig) check(p *Program, err error) {
	r.t.Helper()
	r.OK(err)
	if symbol := p.Names["apply<float>"]; p.Cubin != nil && r.software() {
		symbols := cudatest.Must(cudatest.Must(elf.NewFile(bytes.NewReader(p.Cubin)))(r.t).Symbols())(r.t)
		defined := func(s elf.Symbol) bool { return s.Name == symbol && s.Section != elf.SHN_UNDEF }
		missing := func(s elf.Symbol) bool { return s.Name == "triple" && s.Section == elf.SHN_UNDEF }
		if !slices.ContainsFunc(symbols, defined) || slices.ContainsFunc(symbols, missing) || !bytes.Contains(p.PTX, []byte(".entry "+symbol)) {
			r.t.Errorf("the cubin has the symbols %v, beside this PTX:\n%s", symbols, p.PTX)
		}
		return
	}
	apply := cudatest.Must(cudatest.Keep(p.Load(r.Cu))(r.t).Kernel("apply<float>"))(r.t)
	out := cudatest.Upload[float32](r.Rig, 0)
	r.OK(r.S.Launch(cudatest.One, apply.With(out, float32(14))))
	if got := cudatest.Download(r.Rig, out)[0]; got != 42 {
		r.t.Errorf("got %v, want 42", got)
	}
	cudatest.Fails(r.t, r.S.Launch(cudatest.One, apply.With(out, int32(14))), cuda.ErrInvalid, "float32")
}

// containers builds the callee into each format that holds a cubin.
func (r linkRig) containers() map[string][]byte {
	t := r.t
	fatbinary := testenv.ToolkitPath(t, "bin/fatbinary")
	t.Chdir(t.TempDir())
	// Objects carry their fatbin, and a name, in the sections where nvcc puts those.
	writeFiles(t, map[string]string{"callee.cubin": string(r.compile(callee, false).Cubin), "object.c": `
		asm(".section __nv_relfatbin, \"a\"\n.balign 8\nfatbin:\n.incbin \"callee.fatbin\"\n.text");
		extern const char fatbin[];
		struct { int magic, version; const void *data, *unused; } wrapper __attribute__((section(".nvFatBinSegment"))) = {0x466243b1, 1, fatbin};
		const char id[] __attribute__((section("__nv_module_id"))) = "callee";`})
	run := func(args ...string) {
		if out, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", args, err, out)
		}
	}
	run(fatbinary, "--create=callee.fatbin", "-64", "--device-c", "--image3=kind=elf,file=callee.cubin,sm="+r.target[3:])
	object := testenv.CompileC(t, "callee.o", "-c", "object.c")
	run("ar", "rcs", "callee.a", object)
	built := map[string][]byte{}
	for kind, path := range map[string]string{"cubin": "callee.cubin", "fatbin": "callee.fatbin", "object": object, "library": "callee.a"} {
		built[kind] = cudatest.Must(os.ReadFile(path))(t)
	}
	return built
}

func TestLinkEveryFormat(t *testing.T) {
	r := newLinkRig(t)
	main := r.compile(caller, false).Input("caller")
	formats := r.containers()
	for kind, code := range formats {
		for _, n := range []int{20, len(code) / 2, len(code) - 2} {
			_, err := r.link(nil, main, Input{Name: kind, Code: code[:n]})
			cudatest.Fails(t, err, cuda.ErrInvalid, kind, "truncated")
		}
	}
	formats["PTX"] = []byte(calleePTX + "what follows must not be read")[:len(calleePTX)]
	formats["PTX as an editor saved it"] = []byte(byteOrderMark + strings.ReplaceAll(calleePTX, "\n", "\r"))
	formats["LTO-IR"] = r.compile(callee, true).LTOIR
	for kind, code := range formats {
		t.Log(kind)
		r.check(r.link(nil, Input{Code: code}, main))
	}
	r.check(r.link(nil, r.compile(caller, true).Input("caller"), Input{Code: formats["cubin"]}))
}

func TestLinkTimeOptimization(t *testing.T) {
	r := newLinkRig(t)
	main := r.compile(caller, true)
	_, err := main.Load(r.Cu)
	cudatest.Fails(t, err, cuda.ErrInvalid, "Link")
	inputs := []Input{main.Input("caller"), r.compile(callee, true).Input("callee")}
	p, err := Link(r.Ctx, r.Cu.Device(), inputs, nil)
	r.check(p, err)
	if bytes.Contains(p.PTX, []byte("call.uni")) {
		t.Errorf("the callee was not inlined:\n%s", p.PTX)
	}
	r.check(r.link(nil, inputs...))
}

func TestLinkOptions(t *testing.T) {
	r := newLinkRig(t)
	main := Input{Code: r.compile(caller, false).PTX}
	p, err := r.link(&LinkOptions{MaxRegisters: 1, LineInfo: true, Flags: []string{"-Xptxas=-v"}}, main, Input{Code: []byte(calleePTX)})
	r.OK(err)
	// The compiler remarks on a limit below its minimum, and -v has it count registers.
	if !strings.Contains(p.Log, "lower bound") || !strings.Contains(p.Log, "Used") {
		t.Errorf("the log is:\n%s", p.Log)
	}
}

func TestLinkFaults(t *testing.T) {
	r := newLinkRig(t)
	main, helper := r.compile(caller, false).Input("caller"), Input{Code: []byte(calleePTX)}
	for name, c := range map[string]struct {
		inputs []Input
		word   string
	}{
		"undefined":          {[]Input{main}, "triple"},
		"undefined with LTO": {[]Input{r.compile(caller, true).Input("caller")}, "triple"},
		"defined twice":      {[]Input{main, helper, helper}, "triple"},
		"twice, in a cubin":  {[]Input{main, helper, r.compile(callee, false).Input("callee")}, "triple is defined in both input 2 and callee"},
		"twice, in LTO-IR":   {[]Input{main, r.compile(callee, true).Input("a"), r.compile(callee, true).Input("b")}, "triple"},
		"bad PTX":            {[]Input{main, {Code: []byte(strings.Replace(calleePTX, "mul", "frobnicate", 1))}}, "line 9"},
		"truncated LTO-IR":   {[]Input{main, {Code: r.compile(callee, true).LTOIR[:100]}}, ""},
	} {
		_, err := r.link(nil, c.inputs...)
		if fault, ok := errors.AsType[*cuda.CompileError](err); !ok || !strings.Contains(fault.Summary, c.word) || fault.Log == "" {
			t.Errorf("%s: got %v, want a log, and a summary with %q", name, err, c.word)
		}
	}
}

func TestLinkGoesOnAfterARefusedCubin(t *testing.T) {
	r := newLinkRig(t)
	main := r.compile(caller, false).Input("caller")
	other := "sm_75"
	if r.target == other {
		other = "sm_90"
	}
	_, err := r.link(nil, main, cudatest.Must(CompileFor(r.Ctx, other, callee, &Options{Relocatable: true}))(t).Input("callee"))
	if !strings.Contains(fmt.Sprint(err), "callee has code for "+r.target) {
		t.Errorf("got %v", err)
	}
	_, err = r.link(nil, main, cudatest.Must(CompileFor(r.Ctx, r.target, callee, nil))(t).Input("callee"))
	cudatest.Fails(t, err, cuda.ErrInvalid, "callee", "Relocatable")

	errs := make(chan error, 4)
	for range cap(errs) {
		go func() {
			_, err := r.link(nil, main, Input{Code: []byte(calleePTX)})
			errs <- err
		}()
	}
	for range cap(errs) {
		r.OK(<-errs)
	}
}

func TestLinkRefusals(t *testing.T) {
	r := newLinkRig(t)
	good := []Input{{Code: []byte(calleePTX)}}
	for _, c := range []struct {
		target string
		inputs []Input
		opts   LinkOptions
		cause  error
		word   string
	}{
		{"sm_80", nil, LinkOptions{}, cuda.ErrInvalid, "no inputs"},
		{"sm_80", []Input{good[0], {}}, LinkOptions{}, cuda.ErrInvalid, "input 2"},
		{"sm_80", []Input{{Name: "k.cu", Code: []byte(callee)}}, LinkOptions{}, cuda.ErrInvalid, "k.cu"},
		{"sm_80", []Input{{Name: "a\x00b", Code: good[0].Code}}, LinkOptions{}, cuda.ErrInvalid, "NUL"},
		{"sm_80", good, LinkOptions{Flags: []string{"-nonsense"}}, cuda.ErrInvalid, "-nonsense"},
		{"sm_80", good, LinkOptions{Flags: []string{"-arch=sm_90"}}, cuda.ErrInvalid, "LinkFor"},
		{"sm_80", good, LinkOptions{MaxRegisters: -1}, cuda.ErrInvalid, "MaxRegisters"},
		{"80", good, LinkOptions{}, cuda.ErrInvalid, "not a target"},
		{"sm_990", good, LinkOptions{}, errors.ErrUnsupported, "nvJitLink"},
		{"compute_80", good, LinkOptions{}, errors.ErrUnsupported, "Options.LTO"},
	} {
		_, err := LinkFor(r.Ctx, c.target, c.inputs, &c.opts)
		cudatest.Fails(t, err, c.cause, c.word)
	}
	_, err := Link(r.Ctx, nil, good, nil)
	cudatest.Fails(t, err, cuda.ErrInvalid, "LinkFor")
	ctx, cancel := context.WithCancel(r.Ctx)
	cancel()
	_, err = LinkFor(ctx, "sm_80", good, nil)
	cudatest.Fails(t, err, context.Canceled)
}

func TestChooseLinker(t *testing.T) {
	defer func(saved []func() (*linker, error)) { linkers = saved }(linkers)
	installed := func(v int) func() (*linker, error) {
		return func() (*linker, error) { return &linker{LinkerInfo: LinkerInfo{Version: version(v)}}, nil }
	}
	linkers = []func() (*linker, error){installed(131), installed(129), func() (*linker, error) { return loadLinker(99) }}
	for driver, want := range map[int]int{130: 131, 120: 129} {
		if l, err := chooseLinker(new(version(driver))); err != nil || l.Version != version(want) {
			t.Errorf("for driver %d: got %v, %v; want %d", driver, l, err, want)
		}
	}
	linkers = slices.Delete(linkers, 1, 2)
	_, err := chooseLinker(new(version(128)))
	cudatest.Fails(t, err, errors.ErrUnsupported, "13.1", "12.8")
	linkers = linkers[1:]
	_, err = Linker()
	cudatest.Fails(t, err, ErrNoLinker, "99", "CUDA_PATH")
}
