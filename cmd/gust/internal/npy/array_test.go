package npy

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"codeberg.org/sbinet/npyio"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func file(major byte, dictionary, data string) []byte {
	out := binary.LittleEndian.AppendUint16(append([]byte(magic), major, 0), uint16(len(dictionary)))
	if major > 1 {
		out = append(out, 0, 0)
	}
	return append(out, dictionary+data...)
}

func dictionary(descr, fortran, shape string) string {
	return fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': %s, }\n", descr, fortran, shape)
}

func TestDecode(t *testing.T) {
	for name, c := range map[string]struct {
		file  []byte
		typ   Type
		shape []int
		data  string
	}{
		"format 1":           {file(1, dictionary("<f2", "False", "(2,)"), "abcd"), "f2", []int{2}, "abcd"},
		"format 2":           {file(2, dictionary("|b1", "False", "(1, 2)"), "\x00\x01"), "b1", []int{1, 2}, "\x00\x01"},
		"format 3":           {file(3, dictionary("<u2", "False", "(1,)"), "ab"), "u2", []int{1}, "ab"},
		"scalar":             {file(1, dictionary("<i4", "True", "()"), "abcd"), "i4", nil, "abcd"},
		"empty":              {file(1, dictionary(">f8", "True", "(3, 0)"), ""), "f8", []int{3, 0}, ""},
		"big-endian":         {file(1, dictionary(">i4", "False", "(2,)"), "abcdefgh"), "i4", []int{2}, "dcbahgfe"},
		"big-endian complex": {file(1, dictionary(">c8", "False", "(1,)"), "abcdefgh"), "c8", []int{1}, "dcbahgfe"},
		"Fortran":            {file(1, dictionary(">i2", "True", "(2, 3)"), "AaDdBbEeCcFf"), "i2", []int{2, 3}, "aAbBcCdDeEfF"},
		"Fortran in 3-D":     {file(1, dictionary("|u1", "True", "(2, 3, 2)"), "agciekbhdjfl"), "u1", []int{2, 3, 2}, "abcdefghijkl"},
		"other writers":      {file(1, `{"shape":(2L,1L),"fortran_order":False,"descr":"i1"}`, "ab"), "i1", []int{2, 1}, "ab"},
	} {
		got, err := Decode(c.file)
		want := &Array{Layout{c.typ, c.shape}, []byte(c.data)}
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", name, err, diff)
		}
	}
}

func TestDecodeRefuses(t *testing.T) {
	for want, file := range map[string][]byte{
		"empty":              nil,
		"not a NumPy":        []byte("1,2,3\n"),
		".npz":               []byte("PK\x03\x04"),
		"format 4.0":         file(4, "", ""),
		"in its header":      []byte(magic + "\x02\x00\xff\xff\xff\xff{"),
		"lacks descr":        file(1, "{'descr': '<f4'}", ""),
		"structured":         file(1, "{'descr': [('x', '<f4')], 'fortran_order': False, 'shape': (1,)}", "abcd"),
		"Python objects":     file(1, dictionary("|O", "False", "(1,)"), "x"),
		"extended floats":    file(1, dictionary("<f16", "False", "(0,)"), ""),
		`dtype ""`:           file(1, dictionary("", "False", "(0,)"), ""),
		`length "-1"`:        file(1, dictionary("<f4", "False", "(-1,)"), ""),
		"too large":          file(1, dictionary("<f4", "False", "(4294967296, 4294967296)"), ""),
		"4000000000000 byte": file(1, dictionary("<f4", "False", "(1000000000000,)"), "abcd"),
		"goes on":            file(1, dictionary("<f4", "False", "(1,)"), "abcde"),
		"65 dimensions":      file(1, dictionary("|u1", "False", "("+strings.Repeat("1,", 65)+")"), "a"),
	} {
		if _, err := Decode(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	whole := file(2, dictionary("<f4", "False", "(2,)"), "abcdefgh")
	for n := range whole {
		if _, err := Decode(whole[:n]); err == nil {
			t.Errorf("read the first %d of %d bytes", n, len(whole))
		}
	}
}

func TestAgainstAnotherImplementation(t *testing.T) {
	want := []complex64{1 + 2i, 3, 4i, -5, 6, 7}
	var theirs, ours bytes.Buffer
	if err := npyio.Write(&theirs, want); err != nil {
		t.Fatal(err)
	}
	array, err := Decode(theirs.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	array.Shape = []int{3, 2}
	if _, err := array.WriteTo(&ours); err != nil {
		t.Fatal(err)
	}
	if header := ours.Len() - len(array.Data); header%64 != 0 {
		t.Errorf("the data starts at %d, which is not aligned", header)
	}
	r, err := npyio.NewReader(&ours)
	if err != nil {
		t.Fatal(err)
	}
	var got []complex64
	if err := r.Read(&got); err != nil || !cmp.Equal(got, want) || !cmp.Equal(r.Header.Descr.Shape, array.Shape) {
		t.Errorf("got %v of shape %v: %v", got, r.Header.Descr.Shape, err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(file(1, dictionary(">i2", "True", "(2, 3)"), "AaDdBbEeCcFf"))
	f.Fuzz(func(t *testing.T, file []byte) {
		array, err := Decode(bytes.Clone(file))
		if err != nil {
			return
		}
		var out bytes.Buffer
		_, _ = array.WriteTo(&out)
		if again, err := Decode(out.Bytes()); !cmp.Equal(array, again, cmpopts.EquateEmpty()) {
			t.Errorf("%v came back as %v: %v", array, again, err)
		}
	})
}
