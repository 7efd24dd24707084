package nvtx

import (
	"runtime"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

// isNarrow reports whether NVTX's narrow functions, which promise only ASCII,
// can take text.
func isNarrow(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r == 0 || r >= utf8.RuneSelf })
}

// wide returns text as a C string of wchar_t, which is UTF-16 on Windows and
// UTF-32 elsewhere.
func wide(text string) unsafe.Pointer {
	runes := []rune(strings.ReplaceAll(text, "\x00", string(utf8.RuneError)) + "\x00")
	if runtime.GOOS == "windows" {
		return unsafe.Pointer(&utf16.Encode(runes)[0])
	}
	return unsafe.Pointer(&runes[0])
}
