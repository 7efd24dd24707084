package cuda_test

import (
	"bytes"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/gustgpu/gust/cuda"
	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu"
	"github.com/gustgpu/gust/internal/testing/cudatest"
)

// jitRecorder notes the options of the last load, other than its logs.
type jitRecorder struct {
	*softgpu.Driver
	got map[driver.JITOption]uintptr
}

func (d *jitRecorder) ModuleLoadDataEx(cu driver.Context, code unsafe.Pointer, n uint32, keys *driver.JITOption, values *uintptr) (driver.Module, error) {
	d.got = map[driver.JITOption]uintptr{}
	for i, key := range unsafe.Slice(keys, n) {
		if key < driver.JITInfoLogBuffer || key > driver.JITErrorLogBufferSizeBytes {
			d.got[key] = unsafe.Slice(values, n)[i]
		}
	}
	return d.Driver.ModuleLoadDataEx(cu, code, n, keys, values)
}

func TestJITOptionsReachTheDriver(t *testing.T) {
	d := &jitRecorder{Driver: softgpu.New(softgpu.Options{})}
	r := rigOver(t, d)
	for options, want := range map[*cuda.JITOptions]map[driver.JITOption]uintptr{
		{}:                          {},
		{MaxRegisters: 32}:          {driver.JITMaxRegisters: 32},
		{OptimizationLevel: new(0)}: {driver.JITOptimizationLevel: 0},
		{BypassL1: true}:            {driver.JITCacheMode: uintptr(driver.JITCacheOptionCG)},
		{LineInfo: true}:            {driver.JITGenerateLineInfo: 1},
		{Debug: true}:               {driver.JITGenerateDebugInfo: 1},
	} {
		cudatest.Keep(r.Cu.LoadModule(cudatest.PTX, &cuda.ModuleOptions{JIT: *options}))(t)
		if !maps.Equal(d.got, want) {
			t.Errorf("%+v gave the driver %v, want %v", options, d.got, want)
		}
	}
}

func TestJITOptions(t *testing.T) {
	r := cudatest.New(t)
	load := func(options cuda.JITOptions) (*cuda.Module, error) {
		// The driver's cache of compiled code keeps no log.
		unique := fmt.Appendf(bytes.Clone(cudatest.PTX), ".visible .entry k%d() { ret; }\n", time.Now().UnixNano())
		return r.Cu.LoadModule(unique, &cuda.ModuleOptions{JIT: options})
	}
	mod := cudatest.Keep(load(cuda.JITOptions{MaxRegisters: 32, OptimizationLevel: new(1), BypassL1: true, LineInfo: true, Verbose: true}))(t)
	runsSaxpy(r, mod)
	if !strings.Contains(mod.Log(), "saxpy") || r.Module.Log() != "" {
		t.Errorf("the verbose log is %q, and the plain one %q", mod.Log(), r.Module.Log())
	}
	runsSaxpy(r, cudatest.Keep(load(cuda.JITOptions{Debug: true, OptimizationLevel: new(0)}))(t))
	for _, n := range []int{-1, 256} {
		fails(t, errOf(load(cuda.JITOptions{MaxRegisters: n})), cuda.ErrInvalid, "MaxRegisters")
		fails(t, errOf(load(cuda.JITOptions{OptimizationLevel: &n})), cuda.ErrInvalid, "OptimizationLevel")
	}
}

func TestMaxRegisters(t *testing.T) {
	r := cudatest.New(t)
	needHardware(t, r.Cu)
	// The order of volatile accesses keeps all 64 values alive at once.
	var loads, stores strings.Builder
	for i := range 64 {
		fmt.Fprintf(&loads, "ld.volatile.u32 %%r%d, [%%p+%d];\n", i, 4*i)
		fmt.Fprintf(&stores, "st.volatile.u32 [%%p], %%r%d;\n", i)
	}
	code := fmt.Appendf(nil, ".version 7.0\n.target sm_70\n.address_size 64\n.entry k(.param .u64 p) {\n"+
		".reg .u64 %%p;\n.reg .u32 %%r<64>;\nld.param.u64 %%p, [p];\n%v%v}\n", &loads, &stores)
	registers := func(limit int) int32 {
		mod := cudatest.Keep(r.Cu.LoadModule(code, &cuda.ModuleOptions{JIT: cuda.JITOptions{MaxRegisters: limit}}))(t)
		return cudatest.Must(r.Cu.Lib().FuncGetAttribute(driver.FuncAttributeNumRegs, cudatest.Must(mod.Kernel("k"))(t).Handle()))(t)
	}
	if free, limited := registers(0), registers(32); free < 64 || limited > 32 {
		t.Errorf("%d registers without a limit, and %d with one of 32", free, limited)
	}
}

func TestPTXWithCarriageReturns(t *testing.T) {
	r := cudatest.New(t)
	// With line feeds in the header alone, the rest would pass for one comment.
	const header = ".version 7.0\n.target sm_70\n.address_size 64\n"
	for _, code := range []string{header + "// a comment\r.entry k() { ret; }\r", strings.ReplaceAll(header+"// a comment\n.entry k() { ret; }\n", "\n", "\r")} {
		equal(t, cudatest.Keep(r.Cu.LoadModule([]byte(code), nil))(t).Kernels(), "k")
	}
	for _, end := range []string{"\r", "\r\n"} {
		fails(t, errOf(r.Cu.LoadModule([]byte(strings.ReplaceAll(header+".entry k() {\nfrobnicate;\n}", "\n", end)), nil)), cuda.ErrInvalid, "line 5")
	}
	code := bytes.ReplaceAll(cudatest.PTX, []byte("\n"), []byte("\r"))
	loaded := cudatest.Keep(r.Cu.LoadModule(code, nil))(t)
	wrapped := cudatest.Keep(r.Cu.WrapModule(loaded.Handle(), cuda.Borrowed(), &cuda.ModuleOptions{PTX: code}))(t)
	for _, mod := range []*cuda.Module{loaded, wrapped} {
		fails(t, r.S.Launch(one, runsSaxpy(r, mod).With(int32(1), nil, nil, 0)), cuda.ErrInvalid, "float32")
	}
}
