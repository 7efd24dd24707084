package program

import (
	"errors"
	"strconv"
	"strings"
)

// Quote returns a string as the text holds it. It keeps out the one character that would end
// a raw string in Go.
func Quote(s string) string { return strings.ReplaceAll(strconv.QuoteToASCII(s), "`", `\x60`) }

// Fields reads one line of the text. After a mistake it has no more fields, and End reports it.
type Fields struct {
	rest string
	err  error
}

// FieldsOf starts on a line.
func FieldsOf(line string) Fields { return Fields{rest: strings.TrimSpace(line)} }

// Fail notes a mistake, unless there is an earlier one.
func (f *Fields) Fail(problem string) {
	if f.err == nil {
		f.rest, f.err = "", errors.New(problem)
	}
}

// End returns the first mistake, which may be that fields are left.
func (f *Fields) End() error {
	if f.rest != "" {
		f.Fail("it has a field that does not belong there")
	}
	return f.err
}

// Peek returns the next word, or "" at the end.
func (f *Fields) Peek() string {
	for i := range len(f.rest) { // words are too short for package strings to be quicker
		if f.rest[i] == ' ' {
			return f.rest[:i]
		}
	}
	return f.rest
}

// Word reads a word.
func (f *Fields) Word() string {
	word := f.Peek()
	if word == "" {
		f.Fail("a field is missing")
	}
	f.advance(len(word))
	return word
}

func (f *Fields) advance(bytes int) {
	for bytes < len(f.rest) && f.rest[bytes] == ' ' {
		bytes++
	}
	f.rest = f.rest[bytes:]
}

// Skip reads the next word if it is the given one, and reports whether it was.
func (f *Fields) Skip(word string) bool {
	if f.Peek() != word {
		return false
	}
	f.advance(len(word))
	return true
}

// Text reads a quoted string.
func (f *Fields) Text() string {
	if inside, ok := strings.CutPrefix(f.rest, `"`); ok {
		end := strings.IndexByte(inside, '"')
		if end >= 0 && strings.IndexByte(inside[:end], '\\') < 0 { // as for nearly all, there is nothing to unquote
			f.advance(end + len(`""`))
			return inside[:end]
		}
	}
	quoted, err := strconv.QuotedPrefix(f.rest)
	if err != nil {
		f.Fail("a quoted string is missing")
	}
	f.advance(len(quoted))
	text, _ := strconv.Unquote(quoted) // QuotedPrefix has checked it
	return text
}

// Int64 reads a number.
func (f *Fields) Int64() int64 {
	n, err := strconv.ParseInt(f.Word(), 0, 64)
	if err != nil {
		f.Fail("a number is missing")
	}
	return n
}

// Uint64 reads a number that has no sign.
func (f *Fields) Uint64() uint64 {
	n, err := strconv.ParseUint(f.Word(), 0, 64)
	if err != nil {
		f.Fail("a number is missing")
	}
	return n
}

// Int reads a number that an int32 holds.
func (f *Fields) Int() int {
	n := f.Int64()
	if n != int64(int32(n)) {
		f.Fail("a number is too large")
		return 0
	}
	return int(n)
}

// Numbered reads a word that is a prefix and a natural number, and returns the number.
func (f *Fields) Numbered(prefix string) int {
	digits, ok := strings.CutPrefix(f.Word(), prefix)
	n, err := strconv.ParseUint(digits, 10, 30)
	if !ok || err != nil {
		f.Fail("a number after " + strconv.Quote(prefix) + " is missing")
		return 0
	}
	return int(n)
}
