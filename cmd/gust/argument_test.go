package main

import (
	"math"
	"testing"

	"github.com/x448/float16"
)

func TestScalars(t *testing.T) {
	for text, want := range map[string]any{
		"i8:-128": int8(-128), "i16:+010": int16(10), "i32:-0x10": int32(-16), "i64:-9223372036854775808": int64(math.MinInt64),
		"u8:255": uint8(255), "u16:-0": uint16(0), "u32:0XFFffFFff": uint32(math.MaxUint32), "u64:18446744073709551615": uint64(math.MaxUint64),
		"f32:2.5": float32(2.5), "f32:0e5": float32(0), "f64:-inf": math.Inf(-1), "f64:0.1": 0.1,
		"f16:65504": float16.Float16(0x7bff), "f16:inf": float16.Float16(0x7c00),
		"f16:1.00048828125": float16.Float16(0x3c00), "f16:1.00048828126": float16.Float16(0x3c01), // a tie, and just above
	} {
		a := argument{text: text}
		if err := a.parse(); err != nil || a.scalar != want {
			t.Errorf("%s: got %#v, want %#v: %v", text, a.scalar, want, err)
		}
	}
	for _, text := range []string{
		"i8:128", "i8:-129", "u8:256", "u32:-1", "u64:-1", "i64:9223372036854775808", "i64:-9223372036854775809", "u64:18446744073709551616",
		"i32:1.5", "i32:", "i32", "i32:--1", "f32:1,5", "f32:1e39", "f32:1e-50", "f16:65520", "f16:1e-9", "f16:1e300", "bool:1", "5",
	} {
		if a := (argument{text: text}); a.parse() == nil {
			t.Errorf("%s was read as %#v", text, a.scalar)
		}
	}
}

func TestCutPaths(t *testing.T) {
	for text, want := range map[string][2]string{
		"a:b":                   {"a", "b"},
		`C:\a.NPY:D:\b.npy`:     {`C:\a.NPY`, `D:\b.npy`},
		"12:00/a.npy:12:01.npy": {"12:00/a.npy", "12:01.npy"},
		"a.npy:b.npy:c.npy":     {},
		"a:b:c":                 {},
		"a.npy":                 {},
		":b.npy":                {},
	} {
		if input, output, err := cutPaths(text); [2]string{input, output} != want || (err != nil) != (want[0] == "") {
			t.Errorf("%s: got %q and %q: %v", text, input, output, err)
		}
	}
}
