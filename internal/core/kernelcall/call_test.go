package kernelcall

import (
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
)

type testBuffer struct{ memory.View[byte] }

func bufferAt(address uint64) *testBuffer {
	object := new(lifetime.Domain).NewRoot(lifetime.Spec{Kind: "buffer"}, nil)
	return &testBuffer{memory.ViewOf[byte](memory.Region{Lifetime: object, Address: address})}
}

func callOf(params []Param, values ...any) *Call {
	c := new(Call)
	c.Init(&Kernel{Params: params}, values)
	return c
}

// packed returns the bytes that a driver would read for each parameter, and the
// allocations that the call uses.
func packed(c *Call) (args []string, objects []*lifetime.Object, err error) {
	if err := c.Use(func(object *lifetime.Object) error { objects = append(objects, object); return nil }); err != nil {
		return nil, nil, err
	}
	for i, p := range unsafe.Slice(new(Frame).Pack(c), len(c.kernel.Params)) {
		args = append(args, unsafe.String((*byte)(p), c.kernel.Params[i].size))
	}
	return args, objects, nil
}

func refused(err error, word string) bool {
	return errors.Is(err, failure.ErrInvalid) && strings.Contains(err.Error(), word)
}

func TestArguments(t *testing.T) {
	type named int16
	for _, c := range []struct {
		size    int
		kind    Kind
		value   any
		bytes   string
		refusal string
	}{
		{1, Integer, 255, "\xff", ""},
		{1, Integer, -128, "\x80", ""},
		{1, Integer, 256, "", "256 does not fit"},
		{1, Integer, -129, "", "-129 does not fit"},
		{1, Signed, 128, "", "does not fit in an int8"},
		{4, Unsigned, -1, "", "does not fit in a uint32"},
		{8, Unsigned, uint(math.MaxUint64), strings.Repeat("\xff", 8), ""},
		{8, Signed, uint(1 << 63), "", "9223372036854775808 does not fit"},
		{2, Integer, named(-2), "\xfe\xff", ""},
		{1, Integer, true, "\x01", ""},
		{4, Integer, int64(1), "", "got int64"},
		{4, Integer, float32(1), "", "got float32"},
		{4, Float, 1, "", "convert it to float32"},
		{4, Float, 1.0, "", "convert it to float32"},
		{4, Float, math.Float32frombits(0x7f800001), "\x01\x00\x80\x7f", ""},
		{8, Float, 2.0, "\x00\x00\x00\x00\x00\x00\x00\x40", ""},
		{4, Unknown, float32(2), "\x00\x00\x00\x40", ""},
		{3, Struct, [3]byte{1, 2, 3}, "\x01\x02\x03", ""},
		{4, Struct, [3]byte{}, "", "3 bytes"},
		{8, Struct, struct{ _ *int }{}, "", "Go pointer"},
		{8, Pointer, nil, strings.Repeat("\x00", 8), ""},
		{8, Pointer, bufferAt(0x0102), "\x02\x01\x00\x00\x00\x00\x00\x00", ""},
		{8, Pointer, (*testBuffer)(nil), "", "nil"},
		{8, Pointer, 4096, "", "takes a pointer"},
		{8, Pointer, []int{1}, "", "Go memory"},
		{4, Integer, bufferAt(1), "", "got buffer #"},
	} {
		// A call of many arguments takes another path, which must agree.
		for _, before := range []int{0, inlineWords} {
			params := append(slices.Repeat([]Param{ParamOf(reflect.TypeFor[int32]())}, before), NewParam("x", c.size, c.kind))
			args, _, err := packed(callOf(params, append(slices.Repeat([]any{7}, before), c.value)...))
			if c.refusal == "" && (err != nil || args[before] != c.bytes) || c.refusal != "" && (!refused(err, c.refusal) || !refused(err, "(x)")) {
				t.Errorf("%T(%[1]v) for %v, after %d others: got %q, %v", c.value, params[before], before, args, err)
			}
		}
	}
	if _, _, err := packed(callOf(make([]Param, 2), 1)); !refused(err, "got 1 arguments, but the kernel takes 2") {
		t.Error(err)
	}
}

func TestCallsKeepEveryBuffer(t *testing.T) {
	for _, n := range []int{1, inlineObjects, inlineObjects + 1, inlineWords + 1, 70} {
		var values []any
		var want []*lifetime.Object
		for i := range n {
			b := bufferAt(uint64(i))
			values, want = append(values, b), append(want, memory.RegionOf(b).Lifetime)
		}
		c, further := callOf(slices.Repeat([]Param{NewParam("", 8, Pointer)}, n), values...), bufferAt(0)
		with := c.Reaching([]memory.Span{further})
		if args, objects, err := packed(c); err != nil || !slices.Equal(objects, want) || args[n-1][0] != byte(n-1) {
			t.Errorf("a call of %d buffers uses %d: %v", n, len(objects), err)
		}
		if _, objects, err := packed(&with); err != nil || !slices.Equal(objects, append(want, memory.RegionOf(further).Lifetime)) {
			t.Errorf("a call of %d buffers and one more uses %d: %v", n, len(objects), err)
		}
	}
}

func TestUseNamesTheArgument(t *testing.T) {
	b := bufferAt(0)
	c := callOf([]Param{NewParam("n", 4, Integer), NewParam("x", 8, Pointer), NewParam("y", 8, Pointer)}, 1, bufferAt(0), b)
	err := c.Use(func(object *lifetime.Object) error {
		if object == memory.RegionOf(b).Lifetime {
			return failure.ErrInvalid
		}
		return nil
	})
	if !refused(err, "argument 3 (y)") {
		t.Error(err)
	}
}
