package main

import (
	"strings"
	"testing"

	"github.com/gustgpu/gust/cmd/gust/internal/npy"
	"github.com/gustgpu/gust/internal/compiler"
)

const typedInGo = `package k

import "github.com/gustgpu/gust/kernel"

type (
	weight  kernel.Half
	brain   kernel.BFloat16
	metres  float32
	flag    bool
	point   struct{ x, y, z metres }
	wrapped struct{ v [1]int32 }
	mixed   struct {
		id   uint8
		mass float32
	}
	halves struct {
		bits uint16
		b    kernel.BFloat16
	}
	imitation struct{ bits uint16 }
)

//gust:kernel
func Arrays(h []weight, b []brain, p []point, m *[2][3]float64, c []complex64, x []mixed, y []halves, i []imitation) {}

//gust:kernel
func Scalars(h weight, b kernel.BFloat16, n uint16, f flag, w wrapped, out []float32) {
	out[0], out[1], out[2], out[3] = kernel.Half(h).Float32(), b.Float32(), float32(n), float32(w.v[0])
	if f {
		out[4] = 1
	}
}

//gust:kernel
func Wide(c complex64, p [2]float32) {}
`

// fitter returns a function that checks one argument of a kernel of typedInGo.
func fitter(t *testing.T, name string) func(index int, text string) error {
	t.Helper()
	compiled, declared, err := compiler.Kernel(t.Context(), "k.go", name)
	if err != nil {
		t.Fatal(err)
	}
	params := compiled.Kernels[0].Params
	return func(index int, text string) error {
		a := &argument{text: text}
		if err := a.parse(); err != nil {
			t.Fatal(err)
		}
		return a.fit(params[index], goElement(params[index], declared[index]))
	}
}

func TestGoTypesDecideWhatFits(t *testing.T) {
	needGo(t)
	inFolder(t, map[string]string{"k.go": typedInGo})
	type param struct{ takes, refuses string }
	for name, params := range map[string][]param{
		"Arrays": {
			{"f16:4 f16:2x3", "f32:4 u16:4 u8:8"},
			{"u16:4", "f16:4 f32:4"},
			{"f32:5x3 f32:15 f32:2x5x3 f32:5x3x1 f32:0x7", "f32:3x5 f32:16 i32:5x3 f64:5x3 u8:5x12"},
			{"f64:2x3 f64:6 f64:4x2x3", "f64:3x2 f64:3 f32:2x6 c128:3"},
			{"c64:2", "f32:2x2 f64:2 c128:1"},
			{"u8:2x8 u8:16", "u8:8x5 u8:10 f32:2x2 u64:2"},
			{"u8:4", "u16:2"},
			{"u16:4", "f16:4"},
		},
		"Scalars": {
			{"f16:1", "u16:1 i16:1 f32:1"},
			{"u16:0x3f80", "f16:1 i32:1"},
			{"u16:1 i64:1", "f16:1 f32:1"},
			{"u8:0 i32:1", "u8:2 i8:-1 f32:1 f16:0"},
			{"i32:1", "f32:1 u32:1"},
		},
		"Wide": {{"", "f64:1 u64:1"}, {"", "f64:1 u64:1 f32:1"}},
	} {
		fit := fitter(t, name)
		for i, p := range params {
			for want, texts := range map[bool]string{true: p.takes, false: p.refuses} {
				for text := range strings.FieldsSeq(texts) {
					if name == "Arrays" {
						text = "out:" + text + ":r.npy"
					}
					if err := fit(i, text); (err == nil) != want {
						t.Errorf("parameter %d of %s, given %s: %v", i+1, name, text, err)
					}
				}
			}
		}
	}
}

func TestGoScalarsArriveWhole(t *testing.T) {
	needGo(t)
	inFolder(t, map[string]string{"k.go": typedInGo})
	succeeds(t, "run k.go Scalars f16:1.5 u16:0x4020 i64:7 i32:1 i32:-9 out:f32:5:r.npy"+one)
	wantArray(t, "r.npy", array("f4", []float32{1.5, 2.5, 7, -9, 1}, 5))
	fails(t, "run k.go Arrays in:x.npy"+strings.Repeat(" in:y.npy", 7)+one, "argument 1", "is f32", "k.weight, which takes f16")
}

func TestMangledNamesDecideWhatFits(t *testing.T) {
	for symbol, c := range map[string]struct{ takes, refuses npy.Type }{
		"_Z1kPKf":                       {"f4", "f8"},
		"_Z1kPj":                        {"i4", "f4"},
		"_Z1kPy":                        {"u8", "f8"},
		"_Z1kP6float2":                  {"c8", "f8"},
		"_Z1kP5uint4":                   {"u4", "u2"},
		"_Z1kP7__half2":                 {"f2", "f4"},
		"_Z1kP14__nv_bfloat162":         {"u2", "f2"},
		"_Z1kPA3_d":                     {"f8", "i8"},
		"_Z1kP15HIP_vector_typeIfLj4EE": {"f4", "i4"},
		"_ZN1n1kIdEEvPKT_":              {"f8", "f4"},
		"_Z1kPh":                        {takes: "f4"},
		"_Z1kPv":                        {takes: "f4"},
		"_Z1kP8Particle":                {takes: "f4"},
		"k":                             {takes: "f4"},
	} {
		for _, given := range []npy.Type{c.takes, c.refuses} {
			err := checkPointees(symbol, []*argument{{layout: npy.Layout{Type: given}}})
			if given != "" && (err == nil) != (given == c.takes) {
				t.Errorf("%s, given %s: %v", symbol, given, err)
			}
		}
	}
}

func TestCUDASourceDecidesWhatFits(t *testing.T) {
	needNVRTC(t)
	inFolder(t, map[string]string{"k.cu": `
		extern "C" __global__ void unmangled(int n, const double *__restrict__ p) {}
		template <class T> __global__ void generic(int n, T *p) {}
		__global__ void plain(int n, double2 *p) {} // and no newline`})
	for _, name := range []string{"unmangled", "generic<double>", "plain", "_Z5plainiP7double2"} {
		succeeds(t, "run k.cu "+name+" i32:1 out:f64:2:r.npy"+one)
		fails(t, "run k.cu "+name+" i32:1 in:x.npy"+one, "argument 2", "is f32", "takes f64")
	}
}
