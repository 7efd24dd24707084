package softgpu_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/gustgpu/gust/cuda/driver"
	"github.com/gustgpu/gust/internal/softgpu"
)

// A quad is the coordinates that a thread is given, or the values that it leaves.
type quad [4]uint32

func floats(values ...float32) (q quad) {
	for i, v := range values {
		q[i] = math.Float32bits(v)
	}
	return q
}

func ints(values ...int32) (q quad) {
	for i, v := range values {
		q[i] = uint32(v)
	}
	return q
}

func bytesOf[T any](values ...T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), sizeOf(values))
}

// imageKernel returns a function that runs code once for each input. The code
// finds a texture or surface in %image and the input in %x, %y, %z and %w, and
// leaves its result in %r, %g, %b and %a.
func (r *rig) imageKernel(code string) func(image uint64, inputs ...quad) ([]quad, error) {
	f := must(r.ModuleGetFunction(r.moduleOf(`.version 7.0
		.target sm_70
		.address_size 64
		.visible .entry k(.param .u64 image, .param .u64 data) {
			.reg .b64 %image, %data; .reg .b32 %i, %x, %y, %z, %w, %r, %g, %b, %a;
			ld.param.u64 %image, [image]; ld.param.u64 %data, [data];
			mov.u32 %i, %tid.x; mad.wide.u32 %data, %i, 16, %data;
			ld.global.v4.b32 {%x, %y, %z, %w}, [%data];
			mov.b32 %r, 0; mov.b32 %g, 0; mov.b32 %b, 0; mov.b32 %a, 0;
			`+code+`;
			st.global.v4.b32 [%data], {%r, %g, %b, %a};
		}`), "k"))
	return func(image uint64, inputs ...quad) ([]quad, error) {
		p := upload(r, inputs)
		r.ok(r.LaunchKernel(f, 1, 1, 1, uint32(len(inputs)), 1, 1, 0, 0, arguments(&image, &p), nil))
		if err := r.sync(0); err != nil {
			return nil, err
		}
		return download[quad](r, p, len(inputs)), nil
	}
}

var coordinates = []string{1: "{%x}", 2: "{%x, %y}", 3: "{%x, %y, %z, %w}"}

func tex(axes int, types string) string {
	return fmt.Sprintf("tex.%dd.v4.%s {%%r, %%g, %%b, %%a}, [%%image, %s]", axes, types, coordinates[axes])
}

func ofArray(a driver.Array) *driver.ResourceDesc {
	d := &driver.ResourceDesc{ResType: driver.ResourceTypeArray}
	d.Res.Array().Array = a
	return d
}

func (r *rig) texture(resource *driver.ResourceDesc, sampling driver.TextureDesc) uint64 {
	return uint64(keep(r, must(r.TexObjectCreate(resource, &sampling, nil)), r.TexObjectDestroy))
}

func sampling(mode driver.AddressMode, filter driver.FilterMode, flags uint32) driver.TextureDesc {
	return driver.TextureDesc{AddressMode: [3]driver.AddressMode{mode, mode, mode}, FilterMode: filter, Flags: flags, BorderColor: [4]float32{-8, 2, 3, 4}}
}

func firstFloats(results []quad) (values []float32) {
	for _, q := range results {
		values = append(values, math.Float32frombits(q[0]))
	}
	return values
}

const (
	point, linear = driver.TRFilterModePoint, driver.TRFilterModeLinear
	clamp, border = driver.TRAddressModeClamp, driver.TRAddressModeBorder
	wrap, mirror  = driver.TRAddressModeWrap, driver.TRAddressModeMirror
	normalized    = driver.TRSFNormalizedCoordinates
)

func TestSampling(t *testing.T) {
	r := newRig(t)
	read := r.imageKernel(tex(1, "f32.f32"))
	a := ofArray(r.array(driver.Array3DDescriptor{Width: 4, Format: driver.ADFormatFloat, NumChannels: 1}, bytesOf[float32](0, 8, 16, 32)))
	texels := []float32{-1.5, 0, 1.75, 3.5, 4.25, 5.5}
	for _, tt := range []struct {
		sampling driver.TextureDesc
		want     []float32
	}{
		{sampling(clamp, point, 0), []float32{0, 0, 8, 32, 32, 32}},
		{sampling(wrap, point, 0), []float32{0, 0, 8, 32, 32, 32}},
		{sampling(border, point, 0), []float32{-8, 0, 8, 32, -8, -8}},
		{sampling(wrap, point, normalized), []float32{16, 0, 8, 32, 0, 8}},
		{sampling(mirror, point, normalized), []float32{8, 0, 8, 32, 32, 16}},
		{sampling(clamp, linear, 0), []float32{0, 0, 10, 32, 32, 32}},
		{sampling(border, linear, normalized), []float32{-8, -6, 1, 12, -3, -8}},
		{sampling(wrap, linear, normalized), []float32{16, 16, 10, 32, 8, 8}},
	} {
		var inputs []quad
		for _, x := range texels {
			if tt.sampling.Flags == normalized {
				x /= 4
			}
			inputs = append(inputs, floats(x))
		}
		equalSlices(r, fmt.Sprintf("the samples of %v", tt.sampling), firstFloats(must(read(r.texture(a, tt.sampling), inputs...))), tt.want)
	}
	got := firstFloats(must(read(r.texture(a, sampling(clamp, linear, 0)), floats(0.5+0.4/256), floats(0.5+0.6/256))))
	equalSlices(r, "the samples at the finest steps", got, []float32{0, 8.0 / 256})

	cube := ofArray(r.array(driver.Array3DDescriptor{Width: 2, Height: 2, Depth: 2, Format: driver.ADFormatFloat, NumChannels: 1}, bytesOf[float32](0, 1, 10, 11, 100, 101, 110, 111)))
	got = firstFloats(must(r.imageKernel(tex(3, "f32.f32"))(r.texture(cube, sampling(clamp, linear, 0)), floats(1.5, 0.5, 1.5), floats(1, 0.75, 1.25))))
	equalSlices(r, "the samples of a cube", got, []float32{101, 78})
	size := r.imageKernel("txq.width.b32 %r, [%image]; txq.height.b32 %g, [%image]; txq.depth.b32 %b, [%image]")
	equal(r, "the size", must(size(r.texture(cube, sampling(clamp, point, 0)), quad{}))[0], quad{2, 2, 2})
}

func TestTexelFormats(t *testing.T) {
	r := newRig(t)
	read := r.imageKernel(tex(2, "u32.f32"))
	for _, tt := range []struct {
		format   driver.ArrayFormat
		channels uint32
		texel    []byte
		flags    uint32
		want     quad
	}{
		{driver.ADFormatUnsignedInt8, 4, []byte{0, 51, 255, 1}, 0, floats(0, 0.2, 1, 1.0/255)},
		{driver.ADFormatSignedInt8, 4, bytesOf[int8](-128, -127, 127, 0), 0, floats(-1, -1, 1, 0)},
		{driver.ADFormatUnsignedInt16, 2, bytesOf[uint16](65535, 13107), 0, floats(1, 0.2)},
		{driver.ADFormatSignedInt16, 2, bytesOf[int16](-3, 4), driver.TRSFReadAsInteger, ints(-3, 4)},
		{driver.ADFormatUnsignedInt32, 1, bytesOf[uint32](77), driver.TRSFReadAsInteger, ints(77)},
		{driver.ADFormatSignedInt32, 1, bytesOf[int32](-77), 0, ints(-77)},
		{driver.ADFormatHalf, 2, bytesOf[uint16](0x3c00, 0xc100), 0, floats(1, -2.5)},
	} {
		a := r.array(driver.Array3DDescriptor{Width: 1, Height: 1, Format: tt.format, NumChannels: tt.channels}, tt.texel)
		equal(r, fmt.Sprintf("the texel of format %d", tt.format), must(read(r.texture(ofArray(a), sampling(clamp, point, tt.flags)), floats(0.5, 0.5)))[0], tt.want)
		if tt.flags != 0 && !onHardware { // NVIDIA's driver accepts it, though it cannot filter integers
			r.invalid(errorOf(r.TexObjectCreate(ofArray(a), new(sampling(clamp, linear, tt.flags)), nil)))
		}
	}
}

func TestTexturesOfPlainMemory(t *testing.T) {
	r := newRig(t)
	values := make([]float32, 24)
	for i := range values {
		values[i] = float32(i + 1)
	}
	p, plain := upload(r, values), sampling(clamp, point, 0)
	row, rows := &driver.ResourceDesc{ResType: driver.ResourceTypeLinear}, &driver.ResourceDesc{ResType: driver.ResourceTypePitch2D}
	*row.Res.Linear() = driver.ResourceDescResLinear{DevPtr: p, Format: driver.ADFormatFloat, NumChannels: 1, SizeInBytes: 16}
	*rows.Res.Pitch2D() = driver.ResourceDescResPitch2D{DevPtr: p, Format: driver.ADFormatFloat, NumChannels: 1, Width: 3, Height: 3, PitchInBytes: 32}
	got := must(r.imageKernel(tex(1, "f32.s32"))(r.texture(row, plain), ints(-1), ints(0), ints(3), ints(4)))
	equalSlices(r, "the fetched values", firstFloats(got), []float32{0, 1, 4, 0})
	got = must(r.imageKernel(tex(2, "f32.f32"))(r.texture(rows, sampling(clamp, linear, 0)), floats(1.5, 2.5), floats(9, 1)))
	equalSlices(r, "the samples", firstFloats(got), []float32{18, 7})
	got = must(r.imageKernel(tex(2, "f32.s32"))(r.texture(rows, plain), ints(1, 2), ints(9, 1)))
	equalSlices(r, "the texels by index", firstFloats(got), []float32{18, 0})

	row.Res.Linear().DevPtr += 4
	r.invalid(errorOf(r.TexObjectCreate(row, &plain, nil)))
	rows.Res.Pitch2D().PitchInBytes = 20
	r.invalid(errorOf(r.TexObjectCreate(rows, &plain, nil)))
	r.invalid(errorOf(r.SurfObjectCreate(row)))
}

func (r *rig) surface(desc driver.Array3DDescriptor, texels []byte) uint64 {
	desc.Flags = driver.Array3DSurfaceLdst
	return uint64(keep(r, must(r.SurfObjectCreate(ofArray(r.array(desc, texels)))), r.SurfObjectDestroy))
}

var square = driver.Array3DDescriptor{Width: 2, Height: 2, Format: driver.ADFormatUnsignedInt32, NumChannels: 1}

func TestSurfaces(t *testing.T) {
	r := newRig(t)
	s := r.surface(square, bytesOf[uint32](1, 2, 3, 4))
	check := func(code string, inputs []quad, want ...quad) {
		t.Helper()
		equalSlices(r, "the results of "+code, must(r.imageKernel(code)(s, inputs...)), want)
	}
	edges := []quad{ints(4, 0), ints(8, 1), ints(-4, 1), ints(0, 2)}
	check("suld.b.2d.b32.zero %r, [%image, {%x, %y}]", edges, quad{2}, quad{}, quad{}, quad{})
	check("suld.b.2d.b32.clamp %r, [%image, {%x, %y}]", edges, quad{2}, quad{4}, quad{3}, quad{3})
	check("sust.b.2d.b32.zero [%image, {%x, %y}], %z", []quad{ints(0, 1, 7), ints(8, 0, 9)}, quad{}, quad{})
	check("suld.b.2d.v2.b32.trap {%r, %g}, [%image, {%x, %y}]", []quad{ints(0, 0), ints(0, 1)}, quad{1, 2}, quad{7, 4})
	check("suq.width.b32 %r, [%image]; suq.height.b32 %g, [%image]", []quad{{}}, quad{2, 2})

	s = r.surface(driver.Array3DDescriptor{Width: 2, Height: 2, Depth: 2, Format: driver.ADFormatUnsignedInt8, NumChannels: 1}, counting(8))
	check("suld.b.3d.b8.trap {%r}, [%image, {%x, %y, %z, %w}]", []quad{ints(1, 0, 1), ints(0, 1, 1)}, quad{5}, quad{6})
}

func TestSurfaceFaults(t *testing.T) {
	for name, tt := range map[string]struct {
		at   quad
		want error
	}{"outside": {ints(8, 0), driver.ErrIllegalAddress}, "misaligned": {ints(2, 0), driver.ErrMisalignedAddress}} {
		t.Run(name, func(t *testing.T) {
			if !alone(t) {
				return
			}
			r := newRig(t)
			r.faulted = true
			r.expect(errorOf(r.imageKernel("suld.b.2d.b32.trap %r, [%image, {%x, %y}]")(r.surface(square, counting(16)), tt.at)), tt.want)
		})
	}
}

func TestStaleTexturesFault(t *testing.T) {
	for _, stale := range []string{"texture", "array"} {
		r := newSoftRig(t, softgpu.Options{})
		r.faulted = true
		a := r.array(square, counting(16))
		texture := r.texture(ofArray(a), sampling(clamp, point, 0))
		if stale == "array" {
			r.ok(r.ArrayDestroy(a))
		} else {
			r.ok(r.TexObjectDestroy(driver.TexObject(texture)))
		}
		r.expect(errorOf(r.imageKernel(tex(2, "u32.f32"))(texture, quad{})), driver.ErrIllegalAddress)
	}
}

// Hardware filters with weights of few bits, so the two agree only that far.
func TestRandomSamplesAgreeWithHardware(t *testing.T) {
	if !onHardware {
		t.Skip("compares the software device with a GPU, which GUST_DEVICE must name")
	}
	rigs, rng := []*rig{newRig(t), newSoftRig(t, softgpu.Options{})}, rand.New(rand.NewPCG(5, 6))
	for i, size := range [][3]uint64{{7, 0, 0}, {7, 5, 0}, {7, 5, 3}} {
		texels := make([]float32, size[0]*max(size[1], 1)*max(size[2], 1))
		for i := range texels {
			texels[i] = rng.Float32()
		}
		var samplers []func(driver.TextureDesc, []quad) []float32
		for _, r := range rigs {
			a := r.array(driver.Array3DDescriptor{Width: size[0], Height: size[1], Depth: size[2], Format: driver.ADFormatFloat, NumChannels: 1}, bytesOf(texels...))
			read := r.imageKernel(tex(i+1, "f32.f32"))
			samplers = append(samplers, func(d driver.TextureDesc, at []quad) []float32 {
				return firstFloats(must(read(r.texture(ofArray(a), d), at...)))
			})
		}
		for n := range uint32(16) {
			desc := sampling(driver.AddressMode(n%4), driver.FilterMode(n/4%2), n/8*normalized)
			desc.BorderColor[0] = 0.5
			inputs, scale := make([]quad, 512), []float32{5, 1}[n/8]
			for i := range inputs {
				inputs[i] = floats(scale*(3*rng.Float32()-1), scale*(3*rng.Float32()-1), scale*(3*rng.Float32()-1))
			}
			want, got := samplers[0](desc, inputs), samplers[1](desc, inputs)
			var worst float64
			for i := range want {
				worst = max(worst, math.Abs(float64(got[i]-want[i])))
			}
			if t.Logf("%d axes, %v: %g", i+1, desc, worst); worst > float64(desc.FilterMode)/64 {
				t.Errorf("%d axes, %v: a sample differs by %g", i+1, desc, worst)
			}
		}
	}
}
