// Package fallback is the Go that kernels run in place of the runtime's and the standard library's
// assembly. Package front compiles this file's text along with a kernel, so it is one file, and
// imports only unsafe.
package fallback

import "unsafe"

// Equal is == for strings.
func Equal(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range len(a) {
		if a[i] != b[i] {
			return false
		}
	}
	return true
}

// Compare is strings.Compare.
func Compare(a, b string) int {
	x, y := len(a), len(b)
	for i := range min(x, y) {
		if a[i] != b[i] {
			x, y = int(a[i]), int(b[i])
			break
		}
	}
	return min(max(x-y, -1), 1)
}

// IndexByte is strings.IndexByte.
func IndexByte(s string, c byte) int {
	for i := range len(s) {
		if s[i] == c {
			return i
		}
	}
	return -1
}

// Count returns how many bytes of s are c.
func Count(s string, c byte) (n int) {
	for i := range len(s) {
		if s[i] == c {
			n++
		}
	}
	return n
}

// Index is strings.Index.
func Index(s, part string) int {
	for i := range len(s) - len(part) + 1 {
		if Equal(part, s[i:][:len(part)]) {
			return i
		}
	}
	return -1
}

// MakeBytes is make([]byte, n).
func MakeBytes(n int) []byte { return make([]byte, n) }

// BoolToByte returns 1 for true, and 0 for false.
func BoolToByte(b bool) byte {
	if b {
		return 1
	}
	return 0
}

const (
	replacement    = '\uFFFD'
	maxRune        = 0x10FFFF
	firstSurrogate = 0xD800
	lastSurrogate  = 0xDFFF
)

func valid(r int64) bool { return r >= 0 && r <= maxRune && (r < firstSurrogate || r > lastSurrogate) }

// sizeOf returns how many bytes UTF-8 takes for a valid rune.
func sizeOf(r rune) int {
	return 1 + int(BoolToByte(r >= 1<<7)+BoolToByte(r >= 1<<11)+BoolToByte(r >= 1<<16))
}

// NextRune is one round of a range over s. It decodes the rune at *next, and moves past it.
func NextRune(s string, next *int) (ok bool, index int, r rune) {
	index = *next
	if index >= len(s) {
		return false, 0, 0
	}
	*next = index + 1
	first := s[index]
	if first < 0x80 {
		return true, index, rune(first)
	}
	size := 2 + int(BoolToByte(first >= 0xE0)+BoolToByte(first >= 0xF0))
	if first < 0xC0 || first >= 0xF8 || size > len(s)-index {
		return true, index, replacement
	}
	r = rune(first & (0x7F >> size))
	for i := index + 1; i < index+size; i++ {
		if s[i]>>6 != 2 {
			return true, index, replacement
		}
		r = r<<6 | rune(s[i]&0x3F)
	}
	if !valid(int64(r)) || sizeOf(r) != size {
		return true, index, replacement
	}
	*next = index + size
	return true, index, r
}

// encode writes a code point in UTF-8, and returns how many bytes it takes.
func encode(to []byte, code int64) int {
	r := rune(code)
	if !valid(code) {
		r = replacement
	}
	size := sizeOf(r)
	for i := size - 1; i > 0; i-- {
		to[i] = 0x80 | byte(r&0x3F)
		r >>= 6
	}
	to[0] = byte(r)
	if size > 1 {
		to[0] |= 0xFF << (8 - size)
	}
	return size
}

// StringOfRune is the conversion of an integer to a string.
func StringOfRune(code int64) string {
	var text [4]byte
	return unsafe.String(&text[0], min(encode(text[:], code), len(text)))
}

// StringOfRunes is the conversion of runes to a string.
func StringOfRunes(runes []rune) string {
	text, n := make([]byte, 4*len(runes)), 0
	for _, r := range runes {
		n += encode(text[n:], int64(r))
	}
	return unsafe.String(unsafe.SliceData(text), n)
}

// RunesOfString is the conversion of a string to runes.
func RunesOfString(s string) []rune {
	runes := make([]rune, 0, len(s))
	for _, r := range s {
		runes = append(runes, r)
	}
	return runes
}

// unavailable is an error if a kernel can reach a call of it.
func unavailable(what, advice string) { panic(what + "; " + advice) }

// formattedError stands for a result of fmt.Errorf. It has a size, so that no two are equal.
type formattedError struct{ _ byte }

func (*formattedError) Error() string {
	unavailable("a kernel cannot read the message of an error from fmt.Errorf", "compare the error with nil")
	return ""
}

// Errorf returns an error that stands for one from fmt.Errorf without %w.
func Errorf() error { return new(formattedError) }

type wrappingError struct {
	formattedError
	inner error
}

func (e *wrappingError) Unwrap() error { return e.inner }

// Wrap returns an error that stands for one from fmt.Errorf with one %w.
func Wrap(inner error) error { return &wrappingError{inner: inner} }

// PoolGet is sync.Pool.Get for a pool that is empty, as any may be.
func PoolGet(create func() any) any {
	if create == nil {
		return nil
	}
	return create()
}
