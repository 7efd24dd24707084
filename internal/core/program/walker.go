package program

import (
	"cmp"
	"reflect"
	"slices"
	"unsafe"
)

// extent is some memory of the host's that holds values of one type.
type extent struct {
	start unsafe.Pointer
	size  uintptr
	t     reflect.Type
	name  string // of a variable that leads there
}

// maxScannedBytes bounds the work of a walker, which may scan memory under several types.
const maxScannedBytes = 4 * MaxVariableBytes

// walker finds the memory that some variables lead to. It follows pointers, slices and strings.
// The compiler refuses a kernel that may read any other kind of address.
type walker struct {
	extents  []extent
	pointers []unsafe.Pointer // to the words in the extents that hold an address
	scanned  uintptr
	// covered has the size of what was scanned before each end. The slices of one array mostly have
	// the same end, so its elements are scanned once.
	covered map[end]uintptr
	plain   map[reflect.Type]bool
}

type end struct {
	address uintptr
	t       reflect.Type
}

func newWalker() *walker {
	return &walker{covered: make(map[end]uintptr), plain: make(map[reflect.Type]bool)}
}

func compare(a, b unsafe.Pointer) int { return cmp.Compare(uintptr(a), uintptr(b)) }

// walk adds an extent, and all that it leads to.
func (w *walker) walk(root extent) {
	w.extents = append(w.extents, root)
	for i := len(w.extents) - 1; i < len(w.extents); i++ {
		e := w.extents[i]
		key := end{uintptr(e.start) + e.size, e.t}
		if w.isPlain(e.t) || e.size <= w.covered[key] {
			continue
		}
		e.size, w.covered[key] = e.size-w.covered[key], e.size
		w.scanned += e.size
		if w.scanned > maxScannedBytes {
			return
		}
		w.scan(e)
	}
}

// isPlain reports whether a type holds no address that a walker follows.
func (w *walker) isPlain(t reflect.Type) bool {
	plain, known := w.plain[t]
	if known {
		return plain
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.String:
	case reflect.Array:
		plain = t.Len() == 0 || w.isPlain(t.Elem())
	case reflect.Struct:
		plain = true
		for field := range t.Fields() {
			plain = plain && w.isPlain(field.Type)
		}
	default:
		plain = true
	}
	w.plain[t] = plain
	return plain
}

// scan adds the extents that the values in e point to.
func (w *walker) scan(e extent) {
	if w.isPlain(e.t) {
		return
	}
	for offset := uintptr(0); offset < e.size; offset += e.t.Size() {
		at := unsafe.Add(e.start, offset)
		switch e.t.Kind() {
		case reflect.Pointer:
			w.follow(at, e.t.Elem(), 1, e.name)
		case reflect.Slice:
			w.follow(at, e.t.Elem(), reflect.NewAt(e.t, at).Elem().Cap(), e.name)
		case reflect.String:
			w.follow(at, reflect.TypeFor[byte](), len(*(*string)(at)), e.name)
		case reflect.Array:
			w.scan(extent{at, e.t.Size(), e.t.Elem(), e.name})
		case reflect.Struct:
			for field := range e.t.Fields() {
				w.scan(extent{unsafe.Add(at, field.Offset), field.Type.Size(), field.Type, e.name})
			}
		}
	}
}

// follow adds the extent of count values to which a word points.
func (w *walker) follow(word unsafe.Pointer, t reflect.Type, count int, name string) {
	target := *(*unsafe.Pointer)(word)
	if target != nil {
		w.pointers = append(w.pointers, word)
		w.extents = append(w.extents, extent{target, t.Size() * uintptr(count), t, name})
	}
}

// merge sorts the extents and joins those that overlap. It returns their size.
func (w *walker) merge() (size uintptr) {
	slices.SortStableFunc(w.extents, func(a, b extent) int { return compare(a.start, b.start) })
	var merged []extent
	for _, e := range w.extents {
		if len(merged) > 0 {
			last := &merged[len(merged)-1]
			distance := uintptr(e.start) - uintptr(last.start)
			if distance < max(1, last.size) {
				last.size = max(last.size, distance+e.size)
				continue
			}
		}
		merged = append(merged, e)
	}
	w.extents = merged
	for _, e := range merged {
		size += e.size
	}
	return size
}
