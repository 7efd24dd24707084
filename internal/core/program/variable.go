package program

import (
	"bytes"
	"reflect"
	"slices"
	"sort"
	"unsafe"

	"github.com/gustgpu/gust/internal/core/failure"
)

// Variable is a package's variable that a kernel uses, and whose address the generated file gives.
type Variable struct {
	Name  string
	Index int // into the Pointers of the program
	// Digest is set for a constant table, whose value is in the kernel's code. It is compared once,
	// in case the program has gained code that changes the table.
	Digest uint64
	// Whole says that the kernel may read the functions and interfaces in the variable, which must then be nil.
	Whole bool
	// Linked marks a string that the linker could set, and Text is the value that the kernel was compiled with.
	// It has a Digest too, but a file reaches it by a name that no compiler checks, so it may be no string any more.
	Linked bool
	Text   string
}

// Watched reports whether each launch of k must look for a change of its variables.
func (k *Kernel) Watched() bool {
	for i := range k.Variables {
		if k.Variables[i].Digest == 0 {
			return true
		}
	}
	return false
}

// MaxVariableBytes bounds the variables of a kernel, with all that they point to.
const MaxVariableBytes = 16 << 20

// Snapshot is a kernel's variables and all that they point to, as they were at one time.
type Snapshot struct {
	Objects   []*Object
	Variables []Address // where each of the kernel's variables is, unless it has a Digest
	Sizes     []int64   // and its size
}

// Object is a stretch of the host's memory. Values that overlap there are in one object, so that
// their addresses compare on a device as they do on the host.
type Object struct {
	Name     string // of a variable that leads to it
	Data     []byte
	Pointers []Address // those in Data that are not nil, by their offset From

	live []byte
}

// Address is a place in an [Object].
type Address struct {
	From   int
	To     *Object
	Offset int
}

// Changed returns an error if the host's variables are no longer as in s.
func (s *Snapshot) Changed() error {
	for _, o := range s.Objects {
		if !bytes.Equal(o.live, o.Data) {
			return failure.Invalidf("the variable %s has changed since the kernel took its value, at its first launch; set it before then, or pass it as an argument", o.Name)
		}
	}
	return nil
}

// pinned is the address of a function or an interface that a kernel was compiled for, with a copy of
// the value that its declaration gave it.
type pinned struct{ address, first reflect.Value }

// pinnedKinds are those whose values mean nothing on a device, and so cannot come from the host.
var pinnedKinds = []reflect.Kind{reflect.Func, reflect.Interface, reflect.Map, reflect.Chan, reflect.UnsafePointer}

// Pin prepares the addresses of a program's variables to be its Pointers. It must be called while
// the variables of the program's package are initialized, and so before any importer can assign to one.
func Pin(addresses []any) []any {
	pointers := slices.Clone(addresses)
	for i, address := range addresses {
		p := reflect.ValueOf(address)
		if p.Kind() == reflect.Pointer && slices.Contains(pinnedKinds, p.Elem().Kind()) {
			first := reflect.New(p.Type().Elem())
			first.Elem().Set(p.Elem())
			pointers[i] = pinned{p, first}
		}
	}
	return pointers
}

// holdsOpaque reports whether a part of v is of one of the pinnedKinds, and is not nil. It follows no pointer.
func holdsOpaque(v reflect.Value) bool {
	part, count := v.Field, 0
	switch v.Kind() {
	case reflect.Struct:
		count = v.NumField()
	case reflect.Array:
		part, count = v.Index, v.Len()
	}
	for i := range count {
		if holdsOpaque(part(i)) {
			return true
		}
	}
	return slices.Contains(pinnedKinds, v.Kind()) && !v.IsNil()
}

func bytesAt(p reflect.Value) []byte {
	return unsafe.Slice((*byte)(p.UnsafePointer()), p.Type().Elem().Size())
}

// addressOf returns a pointer to a variable of the program's kernels.
func (p *Program) addressOf(v Variable) (address reflect.Value, err error) {
	if v.Index < len(p.Pointers) {
		address = reflect.ValueOf(p.Pointers[v.Index])
		if pin, ok := p.Pointers[v.Index].(pinned); ok {
			if !bytes.Equal(bytesAt(pin.address), bytesAt(pin.first)) {
				return address, failure.Invalidf("the variable %s has been assigned to, and a kernel can use a function or an interface only as it is declared; leave it as it is, or choose with a switch on an argument", v.Name)
			}
			address = pin.address
		}
	}
	if address.Kind() != reflect.Pointer || address.IsNil() {
		return address, failure.Invalidf("the generated file does not give the address of the variable %s; run gust build again", v.Name)
	}
	return address, nil
}

// Snapshot copies the variables of k.
func (k *Kernel) Snapshot() (*Snapshot, error) {
	w, s := newWalker(), new(Snapshot)
	roots := make(map[int]unsafe.Pointer)
	s.Variables, s.Sizes = make([]Address, len(k.Variables)), make([]int64, len(k.Variables))
	for i, v := range k.Variables {
		p, err := k.Program.addressOf(v)
		if err != nil {
			return nil, err
		}
		if v.Linked {
			// A comparison of strings looks at their lengths first, and so follows no stray pointer.
			if text, ok := p.Interface().(*string); !ok || *text != v.Text {
				return nil, failure.Invalidf("the variable %s has another value than the kernel was compiled with, as it has if -ldflags sets it; "+
					"run go generate if its source has changed, or else pass what depends on it as an argument", v.Name)
			}
			continue
		}
		if v.Digest != 0 {
			d := NewDigest()
			d.add(p.UnsafePointer(), p.Type().Elem(), 1, 0)
			if d.Sum() != v.Digest {
				return nil, failure.Invalidf("the variable %s has another value than the kernel was compiled with; run go generate, or gust build", v.Name)
			}
			continue
		}
		if v.Whole && holdsOpaque(p.Elem()) {
			return nil, failure.Invalidf("the variable %s holds a function, an interface or a map, which a kernel cannot take from the host; leave that part nil, or read only the other fields, one by one", v.Name)
		}
		w.walk(extent{p.UnsafePointer(), p.Type().Elem().Size(), p.Type().Elem(), v.Name})
		if w.merge() > MaxVariableBytes || w.scanned > maxScannedBytes {
			return nil, failure.Invalidf("the kernel's variables, with %s and all that it points to, take more than %d bytes; pass the large ones as buffers", v.Name, MaxVariableBytes)
		}
		roots[i], s.Sizes[i] = p.UnsafePointer(), int64(p.Type().Elem().Size())
	}
	for _, e := range w.extents {
		live := unsafe.Slice((*byte)(e.start), e.size)
		s.Objects = append(s.Objects, &Object{Name: e.name, Data: bytes.Clone(live), live: live})
	}
	for i, root := range roots {
		s.Variables[i] = s.addressOf(root)
	}
	slices.SortFunc(w.pointers, compare)
	for _, word := range slices.Compact(w.pointers) {
		from, to := s.addressOf(word), s.addressOf(*(*unsafe.Pointer)(word))
		to.From = from.Offset
		from.To.Pointers = append(from.To.Pointers, to)
	}
	return s, nil
}

// Skew returns how far the object's start on the host is past a multiple of 8. Its words stay
// aligned on a device only if it has the same skew there.
func (o *Object) Skew() int { return int(uintptr(o.start()) % 8) }

func (o *Object) start() unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(o.live)) }

func (s *Snapshot) addressOf(p unsafe.Pointer) Address {
	o := s.Objects[sort.Search(len(s.Objects), func(i int) bool { return compare(s.Objects[i].start(), p) > 0 })-1]
	return Address{To: o, Offset: int(uintptr(p) - uintptr(o.start()))}
}
