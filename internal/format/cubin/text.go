package cubin

import "bytes"

// CleanPTX returns text as NVIDIA's compilers need it: without a byte-order mark,
// and with line feeds. To them a carriage return ends no comment, so one would
// hide the rest of the file. It leaves its argument as it is.
func CleanPTX(text []byte) []byte {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	if bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
}
