package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/x448/float16"

	"github.com/gustgpu/gust/cmd/gust/internal/npy"
)

// An elementType is a type as the command line names it.
type elementType struct {
	npy   npy.Type
	parse func(string) (any, error) // nil for a type that only arrays have
}

const (
	scalarTypes = "i8, i16, i32, i64, u8, u16, u32, u64, f16, f32, f64"
	arrayTypes  = scalarTypes + ", bool, c64, c128"
)

var elementTypes = map[string]elementType{
	"i8": {"i1", parseInteger[int8]}, "u8": {"u1", parseInteger[uint8]},
	"i16": {"i2", parseInteger[int16]}, "u16": {"u2", parseInteger[uint16]},
	"i32": {"i4", parseInteger[int32]}, "u32": {"u4", parseInteger[uint32]},
	"i64": {"i8", parseInteger[int64]}, "u64": {"u8", parseInteger[uint64]},
	"f16": {"f2", parseHalf}, "f32": {"f4", parseSingle}, "f64": {"f8", parseDouble},
	"bool": {npy: "b1"}, "c64": {npy: "c8"}, "c128": {npy: "c16"},
}

// spelling returns the command line's name for a type.
func spelling(t npy.Type) string {
	for name, element := range elementTypes {
		if element.npy == t {
			return name
		}
	}
	return string(t)
}

var errRange = errors.New("the value is out of the type's range")

func parseInteger[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](text string) (any, error) {
	digits, negative := strings.CutPrefix(text, "-")
	if !negative {
		digits = strings.TrimPrefix(digits, "+")
	}
	base := 10 // even after a leading zero
	if hex, ok := strings.CutPrefix(strings.ToLower(digits), "0x"); ok {
		digits, base = hex, 16
	}
	bits, err := strconv.ParseUint(digits, base, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return nil, fmt.Errorf("%q is not an integer", text)
	}
	if negative {
		bits = -bits
	}
	v := T(bits)
	if err != nil || uint64(v) != bits || v != 0 && (v < 0) != negative {
		return nil, errRange
	}
	return v, nil
}

// parseFloat also refuses a number so small that it would become zero.
func parseFloat(text string, bits int) (float64, error) {
	v, err := strconv.ParseFloat(text, bits)
	if errors.Is(err, strconv.ErrSyntax) {
		return 0, fmt.Errorf("%q is not a number", text)
	}
	mantissa, _, _ := strings.Cut(strings.ReplaceAll(strings.ToLower(text), "p", "e"), "e")
	if err != nil || v == 0 && strings.ContainsAny(mantissa, "123456789") {
		return 0, errRange
	}
	return v, nil
}

func parseDouble(text string) (any, error) { return parseFloat(text, 64) }

func parseSingle(text string) (any, error) {
	v, err := parseFloat(text, 32)
	return float32(v), err
}

func parseHalf(text string) (any, error) {
	v, err := parseFloat(text, 64)
	if err != nil {
		return nil, err
	}
	// Rounding to odd on the way through float32 keeps a value from becoming a tie.
	const dropped = 1<<29 - 1
	bits := math.Float64bits(v)
	if bits&dropped != 0 {
		bits = bits&^dropped | (dropped + 1)
	}
	half := float16.Fromfloat32(float32(math.Float64frombits(bits)))
	if half.IsInf(0) != math.IsInf(v, 0) || (half.Float32() == 0) != (v == 0) {
		return nil, errRange
	}
	return half, nil
}
