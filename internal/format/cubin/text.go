package cubin

import "bytes"

// CleanPTX returns text as NVIDIA's compilers need it: without a byte-order mark,
// and with line feeds. They do not end a comment at a carriage return, so a comment would
// hide the rest of the file. The argument is not changed.
func CleanPTX(text []byte) []byte {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	if bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
}
