package program

import (
	"errors"
	"io"
	"strings"
	"testing"
)

// kernelWith returns a kernel that takes each of some variables from the host.
func kernelWith(addresses ...any) *Kernel {
	k := &Kernel{Program: &Program{Pointers: Pin(addresses)}}
	for i := range addresses {
		k.Variables = append(k.Variables, Variable{Name: string(rune('a' + i)), Index: i})
	}
	return k
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("the error is %v, want one with %q", err, text)
	}
}

func TestSnapshotRefusesAssignedFunctionsAndInterfaces(t *testing.T) {
	f, sentinel := strings.ToUpper, io.EOF
	k := kernelWith(&f, &sentinel)
	s, err := k.Snapshot()
	if err != nil {
		t.Fatal(err)
	}
	sentinel = errors.New("EOF")
	wantError(t, s.Changed(), "the variable b has changed")
	_, err = k.Snapshot()
	wantError(t, err, "the variable b has been assigned to")
	f = strings.ToLower
	_, err = k.Snapshot()
	wantError(t, err, "the variable a has been assigned to")
}

func TestSnapshotCountsSharedMemoryOnce(t *testing.T) {
	const n = 500
	cells, rows := make([]*int64, n*n), make([][]*int64, n)
	for i := range rows {
		rows[i] = cells[i*n:][:n]
	}
	rows[n-1][n-1] = new(int64)
	s, err := kernelWith(&rows).Snapshot()
	if err != nil {
		t.Fatal(err)
	}
	size, pointers := 0, 0
	for _, o := range s.Objects {
		size += len(o.Data)
		pointers += len(o.Pointers)
	}
	if len(s.Objects) != 4 || size != 24+24*n+8*n*n+8 || pointers != 1+n+1 {
		t.Errorf("the snapshot has %d objects, %d bytes and %d pointers", len(s.Objects), size, pointers)
	}
}

func TestSnapshotRefusesWhatItCannotCopy(t *testing.T) {
	small, large := 1, make([]byte, MaxVariableBytes)
	_, err := kernelWith(&small, &large).Snapshot()
	wantError(t, err, "with b and all that it points to, take more than")
	for _, address := range []any{nil, 5, (*int)(nil)} {
		_, err = kernelWith(address).Snapshot()
		wantError(t, err, "does not give the address of the variable a")
	}
}

func TestSnapshotComparesConstantTables(t *testing.T) {
	table := [][]int8{{1, 2}}
	d := NewDigest()
	d.AddLength(1)
	d.AddLength(2)
	d.AddBytes([]byte{1, 2})
	k := kernelWith(&table)
	k.Variables[0].Digest = d.Sum()
	s, err := k.Snapshot()
	if err != nil || len(s.Objects) != 0 || k.Watched() {
		t.Errorf("the snapshot is %v, with the error %v, and Watched is %v", s, err, k.Watched())
	}
	table[0][1]++
	_, err = k.Snapshot()
	wantError(t, err, "the variable a has another value than the kernel was compiled with")
}

func TestWholeVariablesHoldNoInterface(t *testing.T) {
	var v struct {
		n       int
		sources [2]any
	}
	k := &Kernel{Program: &Program{Pointers: []any{&v}}, Variables: []Variable{{Name: "v", Whole: true}}}
	if _, err := k.Snapshot(); err != nil {
		t.Error(err)
	}
	v.sources[1] = 1
	if _, err := k.Snapshot(); err == nil {
		t.Error("a kernel took an interface from the host")
	}
}
