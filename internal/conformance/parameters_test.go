package conformance

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/launch"
)

// formats lists the files that each runtime takes, but for CUDA, whose parameters
// package cuda tests.
var formats = map[string][]string{"hip": {".hip"}, "levelzero": {".spv"}, "opencl": {".cl", ".spv"}}

// eachFormat runs test with testdata/parameters in each format of the device.
func eachFormat(t *testing.T, test func(r *rig, extension string, code []byte)) {
	for _, extension := range formats[newRig(t).dev.Info().Runtime] {
		t.Run(extension, func(t *testing.T) {
			r, code := newRig(t), must(os.ReadFile("testdata/parameters"+extension))(t)
			if extension == ".spv" && !r.has.SPIRV {
				_, err := r.dev.LoadModule(code, nil)
				fails(t, err, errors.ErrUnsupported, "SPIR-V")
				r.need(false, "SPIR-V")
			}
			r.module = keep(r.dev.LoadModule(code, nil))(t)
			test(r, extension, code)
		})
	}
}

type record struct {
	Tag  int8
	Wide int64
	List [3]int16
}

func TestParameters(t *testing.T) {
	eachFormat(t, func(r *rig, extension string, _ []byte) {
		out := keep(gust.Alloc[int64](r.dev, 9))(r)
		good := []any{out, -3, 60000, -7, 1 << 40, float32(9), record{-1, 1 << 50, [3]int16{1, 2, -5}}, nil}
		r.q.Launch(one, r.kernel("gather").With(good...))
		holds(r, out, -3, 60000, -7, 1<<40, 9, -1, 1<<50, -5, 1)

		refuse := func(i int, value any, words ...string) {
			r.Helper()
			args := slices.Clone(good)
			args[i] = value
			fails(r, r.q.Launch(one, r.kernel("gather").With(args...)).Err(), gust.ErrInvalid, words...)
		}
		refuse(0, 5, "argument 1", "pointer")
		refuse(1, 300, "argument 2", "does not fit")
		refuse(3, int64(1), "argument 4")
		refuse(5, 9.0, "argument 6")
		refuse(6, [16]byte{}, "argument 7", "24 bytes")
		if extension != ".hip" { // a code object has only the sizes of values
			refuse(5, int32(9), "argument 6", "float32")
			refuse(4, 1.0, "argument 5")
		}
		if extension == ".cl" {
			refuse(2, -1, "argument 3 (s)", "uint16")
		}
	})
}

// Mesa 22 cannot pass the last field of this struct.
func TestANestedStructArrivesWholeOrIsRefused(t *testing.T) {
	eachFormat(t, testNestedStruct)
}

func testNestedStruct(r *rig, extension string, _ []byte) {
	if extension != ".cl" {
		r.Skip("the kernel is OpenCL C")
	}
	r.module = keep(r.dev.LoadModule([]byte(`
		typedef struct { struct { short wide; char tag; } list[2]; } pairs;
		kernel void last(global int *out, pairs p) { *out = p.list[1].tag; }`), nil))(r)
	type pair struct {
		Wide int16
		Tag  int8
	}
	for value, refusal := range map[any]error{[2]pair{1: {Tag: 7}}: errors.ErrUnsupported, int64(7 << 48): gust.ErrInvalid} {
		out := keep(gust.Alloc[int32](r.dev, 1))(r)
		err := r.q.Launch(one, r.kernel("last").With(out, value)).Wait(r.ctx)
		if err == nil {
			holds(r, out, 7)
		} else {
			fails(r, err, refusal, "argument 2")
		}
	}
}

func TestDeclaredSignatures(t *testing.T) {
	eachFormat(t, func(r *rig, _ string, code []byte) {
		find := func(params ...launch.Param) (*gust.Kernel, error) {
			return keep(r.dev.LoadModule(code, &gust.ModuleOptions{Signatures: map[string][]launch.Param{"gather": params}}))(r).Kernel("gather")
		}
		pointer := launch.ParamOf[*int]()
		right := []launch.Param{
			pointer, launch.ParamOf[int8](), launch.ParamOf[uint16](), launch.ParamOf[int32](), launch.ParamOf[int64](),
			launch.ParamOf[float32](), launch.ParamOf[record](), pointer,
		}
		call := must(find(right...))(r).With(nil, 0, 0, float32(1), 0, float32(0), record{}, nil)
		fails(r, r.q.Launch(one, call).Err(), gust.ErrInvalid, "argument 4", "int32")
		_, err := find(right[1:]...)
		fails(r, err, gust.ErrInvalid, "7 parameters")
		_, err = find(slices.Replace(right, 1, 2, pointer)...)
		fails(r, err, gust.ErrInvalid, "parameter 2")
	})
}

func TestWhatOnlyOpenCLCHas(t *testing.T) {
	eachFormat(t, func(r *rig, extension string, _ []byte) {
		r.need(extension != ".hip", "OpenCL C")
		total := keep(gust.Alloc[float32](r.dev, 1))(r)
		r.q.Launch(one, r.kernel("sum").With(total, [4]float32{1, 2, 4, 100}))
		holds(r, total, 7)

		x := keep(gust.Alloc[uint32](r.dev, 8))(r)
		r.ok(x.Write(r.ctx, r.q, count(8)))
		r.q.Launch(launch.Grid(1).Block(4).Shared(16), r.kernel("reverse").With(x))
		holds(r, x, 4, 3, 2, 1, 5, 6, 7, 8)
		r.q.Launch(launch.Over(8), r.kernel("eight").With(x))
		holds(r, x, 8, 8, 8, 8, 8, 8, 8, 8)

		fails(r, r.q.Launch(one, r.kernel("eight").With(x)).Wait(r.ctx), gust.ErrInvalid, "requires [8 1 1]")
		fails(r, r.q.Launch(one, r.kernel("reverse").With(nil)).Wait(r.ctx), gust.ErrInvalid, "Shared")
		fails(r, r.q.Launch(one.Shared(1<<30), r.kernel("reverse").With(nil)).Err(), gust.ErrInvalid, "shared memory")
		fails(r, r.q.Launch(one.Shared(4), r.kernel("sum").With(nil, [4]float32{})).Err(), gust.ErrInvalid, "shared memory")
		_, err := r.module.Kernel("two_locals")
		fails(r, err, errors.ErrUnsupported, "2 local pointers")
	})
}

func TestCodeAsPeopleSaveIt(t *testing.T) {
	eachFormat(t, func(r *rig, extension string, code []byte) {
		load := func(code string, flags ...string) error {
			m, err := r.dev.LoadModule([]byte(code), &gust.ModuleOptions{Flags: flags})
			if err == nil {
				defer m.Close()
				_, err = m.Kernel("gather")
			}
			return err
		}
		fails(r, load(string(must(os.ReadFile("testdata/kernels.ptx"))(r))), errors.ErrUnsupported, "CUDA")
		fails(r, load("\xff\xfek\x00"), errors.ErrUnsupported, "UTF-16")
		if extension == ".spv" {
			fails(r, load(string(code[:len(code)-8])), gust.ErrInvalid, "truncated")
			return
		}
		r.ok(load("\ufeff" + strings.ReplaceAll(string(code), "\n", "\r\n")))

		folder := filepath.Join(r.TempDir(), "my headers")
		r.ok(os.Mkdir(folder, 0o755), os.WriteFile(filepath.Join(folder, "all.h"), code, 0o644))
		r.ok(load("#if LEVEL == 2\n#include \"all.h\"\n#endif\n", "-I"+folder, "-DLEVEL=2"))
	})
}

func TestViewsAsArguments(t *testing.T) {
	r := newRig(t)
	step := r.dev.Info().ViewAlignment / 4
	if step > 1 {
		x := upload(r, count(4)...)
		fails(t, r.assign(r.q, x.Slice(1, 2), x, 0).Wait(r.ctx), errors.ErrUnsupported, "argument 1")
	}
	step = max(step, 1)
	x := upload(r, count(2*step+1)...)
	r.assign(r.q, x.Slice(2*step, 2*step+1), x.Slice(step, step+1), 1000)
	holds(r, x.Slice(2*step-1, 2*step+1), uint32(2*step), uint32(step+1001))
}

func TestRectanglesWithinOneBuffer(t *testing.T) {
	r := newRig(t)
	x := upload(r, count(12)...)
	gust.CopyRect(r.q, gust.Reshape(x.Slice(8, 12), 2, 2), gust.Reshape(x.Slice(0, 8), 4, 2).Columns(1, 3))
	holds(r, x.Slice(8, 12), 2, 3, 6, 7)
}
