package memory

import "bytes"

// Repeat covers size bytes at address with pattern, for a device that repeats only
// aligned words whose length is a power of two up to longest. Any other pattern is
// set once, word by word, and then doubled by copies.
func Repeat(address uint64, size int, pattern []byte, longest int, set func(address uint64, size int, word []byte) error, copyTo func(to, from uint64, size int) error) error {
	unit := longest
	for len(pattern)%unit != 0 || address%uint64(unit) != 0 {
		unit /= 2
	}
	if bytes.Equal(pattern[unit:], pattern[:len(pattern)-unit]) {
		return set(address, size, pattern[:unit])
	}
	for i := 0; i < len(pattern); i += unit {
		if err := set(address+uint64(i), unit, pattern[i:i+unit]); err != nil {
			return err
		}
	}
	for done := len(pattern); done < size; done *= 2 {
		if err := copyTo(address+uint64(done), address, min(done, size-done)); err != nil {
			return err
		}
	}
	return nil
}
