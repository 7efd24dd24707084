package cubin

import (
	"bytes"
	"errors"
)

const (
	fatbinHeaderSize = 16
	entryHeaderSize  = 48 // the part that every version has
	entryPTX         = 1
	entryELF         = 2
	entryCompressed  = 0xf000 // one flag for each method
)

// checkFatbin checks each entry of the container, and returns its last
// uncompressed PTX.
func checkFatbin(code []byte) (text []byte, err error) {
	header, err := within(code, 0, fatbinHeaderSize, "header")
	if err != nil {
		return nil, err
	}
	entries, err := within(code, uint64(le.Uint16(header[6:])), le.Uint64(header[8:]), "content")
	if err != nil {
		return nil, err
	}
	for len(entries) > 0 {
		entry, err := within(entries, 0, entryHeaderSize, "entry header")
		if err != nil {
			return nil, err
		}
		start, packed := uint64(le.Uint32(entry[4:])), uint64(le.Uint32(entry[16:]))
		payload, err := within(entries, start, le.Uint64(entry[8:]), "entry")
		if err != nil {
			return nil, err
		}
		kind := le.Uint16(entry)
		switch {
		case start < entryHeaderSize || packed > uint64(len(payload)):
			return nil, errors.New("it is damaged: the sizes in an entry's header disagree")
		case le.Uint64(entry[40:])&entryCompressed != 0:
		case kind == entryELF:
			if err := checkELF(payload); err != nil {
				return nil, err
			}
		case kind == entryPTX:
			text, _, _ = bytes.Cut(payload, []byte{0})
		}
		entries = entries[start+uint64(len(payload)):]
	}
	return text, nil
}
