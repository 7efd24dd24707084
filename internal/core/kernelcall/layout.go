package kernelcall

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/gustgpu/gust/internal/core/failure"
)

// checkLayout compares a struct or an array of p's size with what else is known of p.
func (p *Param) checkLayout(t reflect.Type) error {
	// C may ask for more alignment than the fields need, as float4 does, but not for less.
	if p.align != 0 && t.Align() > p.align {
		return failure.Invalidf("%v has a field of %d bytes, but the kernel's struct has none wider than %d; a C int is an int32", t, t.Align(), p.align)
	}
	if p.passed != 0 {
		for _, n := range numbersIn(nil, t, 0) {
			if int(n.offset+n.size) > p.passed {
				return failure.Newf(errors.ErrUnsupported, "%v has %v, but the driver passes only the first %d bytes of this struct; pass it in a buffer, or fill the padding of the kernel's struct with fields", t, n, p.passed)
			}
		}
	}
	if p.fields == nil || p.fields == t {
		return nil
	}
	got, want := numbersIn(nil, t, 0), numbersIn(nil, p.fields, 0)
	for i := range max(len(got), len(want)) {
		if g, w := numberAt(got, i), numberAt(want, i); g != w {
			return failure.Invalidf("%v has %v, but the kernel's %v has %v", t, g, p.fields, w)
		}
	}
	return nil
}

// number is one scalar of a struct or an array.
type number struct {
	offset, size uintptr
	float        bool
}

func (n number) String() string {
	switch {
	case n.size == 0:
		return "no more fields"
	case n.float:
		return fmt.Sprintf("a float%d at byte %d", 8*n.size, n.offset)
	}
	return fmt.Sprintf("an integer of %d bits at byte %d", 8*n.size, n.offset)
}

func numberAt(numbers []number, i int) (n number) {
	if i < len(numbers) {
		n = numbers[i]
	}
	return n
}

// numbersIn appends the scalars of t, which lies at offset. Blank fields are padding.
func numbersIn(list []number, t reflect.Type, offset uintptr) []number {
	switch t.Kind() {
	case reflect.Struct:
		for field := range t.Fields() {
			if field.Name != "_" {
				list = numbersIn(list, field.Type, offset+field.Offset)
			}
		}
	case reflect.Array:
		for at := uintptr(0); at < t.Size(); at += t.Elem().Size() {
			list = numbersIn(list, t.Elem(), offset+at)
		}
	case reflect.Complex64, reflect.Complex128:
		half := t.Size() / 2
		list = append(list, number{offset, half, true}, number{offset + half, half, true})
	default:
		list = append(list, number{offset, t.Size(), t.Kind() == reflect.Float32 || t.Kind() == reflect.Float64})
	}
	return list
}
