package program

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
	"sort"
	"unsafe"

	"github.com/gustgpu/gust/internal/core/failure"
)

// Variable is a package's variable whose value a kernel takes from the host.
type Variable struct {
	Name  string
	Index int // into the Pointers of the program
}

// MaxVariableBytes bounds the variables of a kernel, with all that they point to.
const MaxVariableBytes = 16 << 20

// Snapshot is a kernel's variables and all that they point to, as they were at one time.
type Snapshot struct {
	Objects   []*Object
	Variables []Address // where each of the kernel's variables is
	Sizes     []int     // and its size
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

// extent is some memory of the host's.
type extent struct {
	start unsafe.Pointer
	size  uintptr
	name  string
}

// walker finds the memory that some variables lead to.
type walker struct {
	name     string
	bytes    uintptr
	extents  []extent
	pointers []*unsafe.Pointer // the words in the extents that hold an address
	seen     map[visit]bool
}

type visit struct {
	start unsafe.Pointer
	t     reflect.Type
	count int
}

// Snapshot copies the variables of k.
func (k *Kernel) Snapshot() (*Snapshot, error) {
	w, s := &walker{seen: make(map[visit]bool)}, new(Snapshot)
	var roots []unsafe.Pointer
	for _, v := range k.Variables {
		if v.Index >= len(k.Program.Pointers) || reflect.ValueOf(k.Program.Pointers[v.Index]).Kind() != reflect.Pointer {
			return nil, failure.Invalidf("the generated file does not give the address of the variable %s; run gust build again", v.Name)
		}
		p := reflect.ValueOf(k.Program.Pointers[v.Index])
		w.name = v.Name
		w.add(p.UnsafePointer(), p.Type().Elem(), 1)
		if w.bytes > MaxVariableBytes {
			return nil, failure.Invalidf("the kernel's variables, with %s, take more than %d bytes; pass the large ones as buffers", v.Name, MaxVariableBytes)
		}
		roots, s.Sizes = append(roots, p.UnsafePointer()), append(s.Sizes, int(p.Type().Elem().Size()))
	}
	s.Objects = w.objects()
	for _, root := range roots {
		s.Variables = append(s.Variables, s.addressOf(root))
	}
	slices.SortFunc(w.pointers, func(a, b *unsafe.Pointer) int { return compare(unsafe.Pointer(a), unsafe.Pointer(b)) })
	for _, word := range slices.Compact(w.pointers) {
		from, to := s.addressOf(unsafe.Pointer(word)), s.addressOf(*word)
		to.From = from.Offset
		from.To.Pointers = append(from.To.Pointers, to)
	}
	return s, nil
}

func compare(a, b unsafe.Pointer) int { return cmp.Compare(uintptr(a), uintptr(b)) }

// add notes count values of a type, and what they point to.
func (w *walker) add(start unsafe.Pointer, t reflect.Type, count int) {
	if w.seen[visit{start, t, count}] || w.bytes > MaxVariableBytes {
		return
	}
	w.seen[visit{start, t, count}] = true
	size := t.Size() * uintptr(count)
	w.extents = append(w.extents, extent{start, size, w.name})
	w.bytes += size
	w.scan(start, t, count)
}

// scan follows the pointers, slices and strings in count values of a type. The compiler refuses
// a kernel that would read any other kind of address.
func (w *walker) scan(start unsafe.Pointer, t reflect.Type, count int) {
	for i := 0; i < count && t.Size() > 0 && w.bytes <= MaxVariableBytes; i++ {
		at := unsafe.Add(start, uintptr(i)*t.Size())
		switch t.Kind() {
		case reflect.Pointer:
			w.follow(at, t.Elem(), 1)
		case reflect.Slice:
			w.follow(at, t.Elem(), reflect.NewAt(t, at).Elem().Cap())
		case reflect.String:
			w.follow(at, reflect.TypeFor[byte](), len(*(*string)(at)))
		case reflect.Array:
			w.scan(at, t.Elem(), t.Len())
		case reflect.Struct:
			for field := range t.Fields() {
				w.scan(unsafe.Add(at, field.Offset), field.Type, 1)
			}
		default:
			return
		}
	}
}

func (w *walker) follow(at unsafe.Pointer, t reflect.Type, count int) {
	word := (*unsafe.Pointer)(at)
	if *word != nil {
		w.pointers = append(w.pointers, word)
		w.add(*word, t, count)
	}
}

// objects merges the extents that overlap, and copies them.
func (w *walker) objects() (objects []*Object) {
	slices.SortStableFunc(w.extents, func(a, b extent) int { return compare(a.start, b.start) })
	for len(w.extents) > 0 {
		first := w.extents[0]
		for w.extents = w.extents[1:]; len(w.extents) > 0; w.extents = w.extents[1:] {
			distance := uintptr(w.extents[0].start) - uintptr(first.start)
			if distance >= max(1, first.size) {
				break
			}
			first.size = max(first.size, distance+w.extents[0].size)
		}
		live := unsafe.Slice((*byte)(first.start), first.size)
		objects = append(objects, &Object{Name: first.name, Data: bytes.Clone(live), live: live})
	}
	return objects
}

// Skew returns how far the object's start on the host is past a multiple of 8. Its words stay
// aligned on a device only if it has the same skew there.
func (o *Object) Skew() int { return int(uintptr(o.start()) % 8) }

func (o *Object) start() unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(o.live)) }

func (s *Snapshot) addressOf(p unsafe.Pointer) Address {
	o := s.Objects[sort.Search(len(s.Objects), func(i int) bool { return compare(s.Objects[i].start(), p) > 0 })-1]
	return Address{To: o, Offset: int(uintptr(p) - uintptr(o.start()))}
}
