package npy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const magic = "\x93NUMPY"

// A header is a Python dictionary with these three keys, which writers other
// than NumPy order, space and quote in their own ways.
var (
	descrEntry = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([<>|=]?)([^'"]*)['"]|(\[))`)
	orderEntry = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapeEntry = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([^)]*)\)`)
)

var refusedKinds = map[string]string{
	"O": "Python objects", "S": "byte strings", "U": "Unicode strings", "V": "raw records",
	"M": "dates", "m": "time spans", "f": "extended floats", "c": "extended complex numbers",
}

type header struct {
	Layout
	bigEndian, fortranOrder bool
}

// cutHeader parses the header of file, and returns what follows it.
func cutHeader(file []byte) (header, []byte, error) {
	rest, ok := bytes.CutPrefix(file, []byte(magic))
	switch {
	case len(file) == 0:
		return header{}, nil, errors.New("the file is empty")
	case bytes.HasPrefix(file, []byte("PK")):
		return header{}, nil, errors.New("this is a .npz archive: save one array with numpy.save")
	case !ok:
		return header{}, nil, errors.New("this is not a NumPy .npy file")
	}
	truncated := errors.New("the file is truncated in its header")
	if len(rest) < 6 {
		return header{}, nil, truncated
	}
	var length uint64
	major, minor := rest[0], rest[1]
	switch major {
	case 1:
		length, rest = uint64(binary.LittleEndian.Uint16(rest[2:])), rest[4:]
	case 2, 3:
		length, rest = uint64(binary.LittleEndian.Uint32(rest[2:])), rest[6:]
	default:
		return header{}, nil, fmt.Errorf("the file has format %d.%d, and only 1 to 3 are known", major, minor)
	}
	if length > uint64(len(rest)) {
		return header{}, nil, truncated
	}
	h, err := parseDictionary(string(rest[:length]))
	return h, rest[length:], err
}

func parseDictionary(text string) (header, error) {
	descr, order, shape := descrEntry.FindStringSubmatch(text), orderEntry.FindStringSubmatch(text), shapeEntry.FindStringSubmatch(text)
	if descr == nil || order == nil || shape == nil {
		return header{}, fmt.Errorf("the header lacks descr, fortran_order or shape: %.100q", strings.TrimSpace(text))
	}
	const remedy = "use booleans, integers, floats or complex numbers, or save a view as uint8"
	if descr[3] != "" {
		return header{}, errors.New("structured dtypes are not supported: " + remedy)
	}
	h := header{Layout: Layout{Type: Type(descr[2])}, bigEndian: descr[1] == ">", fortranOrder: order[1] == "True"}
	if sizes[h.Type] == 0 {
		name := fmt.Sprintf("%.20q", descr[1]+descr[2])
		if kind, ok := refusedKinds[fmt.Sprintf("%.1s", h.Type)]; ok {
			name += " (" + kind + ")"
		}
		return header{}, fmt.Errorf("dtype %s is not supported: %s", name, remedy)
	}
	for field := range strings.FieldsSeq(strings.ReplaceAll(shape[1], ",", " ")) {
		n, err := strconv.Atoi(strings.TrimSuffix(field, "L")) // Python 2 marked long integers.
		if err != nil || n < 0 {
			return header{}, fmt.Errorf("the shape has the invalid length %.30q", field)
		}
		h.Shape = append(h.Shape, n)
	}
	return h, nil
}

func encodeHeader(l Layout) []byte {
	order := "<"
	if sizes[l.Type] == 1 {
		order = "|"
	}
	text := fmt.Sprintf("{'descr': '%s%s', 'fortran_order': False, 'shape': %s, }", order, l.Type, tuple(l.Shape))
	const before, alignment = len(magic) + 4, 64
	text += strings.Repeat(" ", alignment-1-(before+len(text))%alignment) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(text))), text...)
}

// tuple spells a shape as Python does.
func tuple(shape []int) string {
	if len(shape) == 1 {
		return fmt.Sprintf("(%d,)", shape[0])
	}
	return strings.NewReplacer("[", "(", " ", ", ", "]", ")").Replace(fmt.Sprint(shape))
}
