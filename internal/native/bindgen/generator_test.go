package main

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

const toyHeader = `
#include <stddef.h>
#define toyOpen toyOpen_v2
#define TOY_LIMIT (1 << 4)
#define TOY_NO_BOX ((TOYbox)1)

/* A secret comment. */
typedef enum { TOY_SUCCESS, TOY_ERROR_IO_FAILED = 7 } TOYresult;
typedef enum { TOY_COLOR_RED = 1 } TOYcolor;
typedef enum { TOY_OPEN_QUIETLY = 2 } TOYopen_flags;
typedef struct box *TOYbox;
typedef void (*TOYcallback)(void *userData);
typedef struct {
	TOYcolor color;
	TOYbox hOwner;
	void *cookie;
	int reserved[2];
	union { float weight; struct { short x, y; } corner; };
} TOY_LID_v1;
typedef TOY_LID_v1 TOY_LID;

TOYresult toyOpen(TOYbox *phBox, const char *name, unsigned flags);
TOYresult toyList(TOYbox box, TOYbox *items, size_t *numItems);
TOYresult toyLabel(const char **label, const TOY_LID *lid);
__attribute__((deprecated)) TOYresult toyShake(TOYbox box, float force);

typedef TOYresult (*PFN_toyOpen_v1000)(TOYbox *phBox);
typedef TOYresult (*PFN_toyOpen_v2040)(TOYbox *phBox, const char *name, unsigned flags);
typedef TOYresult (*PFN_toyList_v1000)(TOYbox box, TOYbox *items, size_t *numItems);
typedef TOYresult (*PFN_toyLabel_v2000)(const char **label, const TOY_LID *lid);
typedef TOYresult (*PFN_toyShake_v1000)(TOYbox box, float force);
`

func toy() *library {
	return &library{
		folder:      "some/toy",
		product:     "Toy",
		headers:     []string{"toy.h"},
		prefixes:    []string{"TOY_", "TOY", "toy"},
		words:       spellings("IO"),
		status:      "TOYresult",
		errorPrefix: "TOY_ERROR_",
		versions:    &versions{prefix: "PFN_", baseline: 2000},
		results:     []string{"toyLabel.label"},
		pointers:    []string{"toyList.*"},
		types:       map[string]string{"Lid.cookie": "uintptr"},
		seam:        true,
		borrowed:    []string{"toyLabel.lid"},
	}
}

func generateFrom(t *testing.T, lib *library, header string) (map[string][]byte, error) {
	t.Helper()
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "toy.h"), []byte(header), 0o644); err != nil {
		t.Fatal(err)
	}
	return generate(lib, folder)
}

func TestGenerate(t *testing.T) {
	files, err := generateFrom(t, toy(), toyHeader)
	if err != nil {
		t.Fatal(err)
	}
	for name, wants := range map[string][]string{
		"ztypes.go": {
			"type Box uintptr",
			"type Callback uintptr",
			"type Lid struct { Color Color Owner Box Cookie uintptr reserved [2]int32 union [1]uint32 }",
			"type LidCorner struct { X int16 Y int16 }",
			"func (u *Lid) Weight() *float32",
			"func (u *Lid) Corner() *LidCorner",
		},
		"zconstants.go": {"type Color int32", "ColorRed Color = 1", "OpenQuietly = 2", "Limit = 16", "NoBox Box = 1"},
		"zerrors.go":    {"const ( ErrIOFailed Error = 7", `return "TOY_ERROR_IO_FAILED"`},
		"zfunctions.go": {
			"// Open calls toyOpen_v2, which needs Toy 2.4. func (l *Lib) Open(name string, flags uint32) (box Box, err error)",
			"Open(Context, string, uint32) (Box, error)",
			"l.call(symOpen, ffi.Ptr(&box), ffi.Ptr(nameC), ffi.Int(flags))",
			"func (l *Lib) OpenV1() (box Box, err error)",
			"func (l *Lib) List(box Box, items *Box, numItems *uint64) error",
			"func (l *Lib) Label(lid *Lid) (label string, err error)",
			"impl.Label(l.context, ffi.Borrow(lid))",
			"// Deprecated: The C function is deprecated. func (l *Lib) Shake(",
			"l.callGeneral(symShake, ffi.Int(box), ffi.Float32(force))",
		},
		"zsymbols.go":    {`symOpen: {Name: "toyOpen_v2", Since: 2040}`, `symOpenV1: {Name: "toyOpen", Since: 1000}`},
		"zfacts_test.go": {`{C: "offsetof(TOY_LID_v1, weight)", Go: int64(unsafe.Offsetof(Lid{}.union))}`},
	} {
		text := strings.Join(strings.Fields(string(files[name])), " ")
		for _, want := range append(wants, "DO NOT EDIT. package toy") {
			if !strings.Contains(text, want) {
				t.Errorf("%s lacks %q:\n%s", name, want, files[name])
			}
		}
		if strings.Contains(text, "secret") {
			t.Errorf("%s has the header's comment", name)
		}
	}
	if again, err := generateFrom(t, toy(), toyHeader); err != nil || !reflect.DeepEqual(files, again) {
		t.Errorf("a second run gave other files, or %v", err)
	}
}

func TestLib(t *testing.T) {
	lib := toy()
	if files, err := generateFrom(t, lib, toyHeader); err != nil || files["zlib.go"] != nil {
		t.Errorf("a package with a seam got a second Lib, or %v", err)
	}
	lib.seam, lib.borrowed, lib.wrapErrors = false, nil, true
	files, err := generateFrom(t, lib, toyHeader)
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{
		"func New(": true, ") call(": true, ") callGeneral(": true, `"Toy error %d"`: true, `fmt.Errorf("%s: %w"`: true,
		") In(": false, ") callText(": false, "ErrNotReady": false,
	} {
		if strings.Contains(string(files["zlib.go"]), text) != want {
			t.Errorf("zlib.go has %q: want %v\n%s", text, want, files["zlib.go"])
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ declaration, want string }{
		{"TOYresult toyF(char *name);", "toyF.name: it may be a buffer"},
		{"TOYresult toyF(TOY_LID *lid);", "toyF.lid: the caller may have to fill it"},
		{"TOYresult toyF(int *values);", "toyF.values: it may be an array"},
		{"TOYresult toyF(void **data);", "toyF.data: it may be an array"},
		{"TOYresult toyF(TOYbox *box, int count);", "toyF.box: it is beside a count"},
		{"TOYresult toyF(void *data, size_t *size);", "toyF.size: it may be a capacity"},
		{"TOYresult toyF(int *pValue, int value);", "toyF: two parameters are named value"},
		{"TOYresult toyF(long n);", "toyF.n: no Go type"},
		{"TOYresult toyF(int n, ...);", "toyF: it is variadic"},
		{"int toyF(void);", "toyF: it returns int"},
		{"typedef struct { void *p; } TOYs;", "S.p: say in types"},
		{"typedef struct { int bits : 3; } TOYs;", "TOYs.bits: Go would lay it out differently"},
		{"typedef struct { char c; int i __attribute__((aligned(16))); } TOYs;", "TOYs.i: Go would lay it out differently"},
		{"#define TOY_BOX 1", "TOYbox and TOY_BOX are both Box"},
	} {
		lib := toy()
		lib.versions, lib.skip = nil, []string{"PFN_*"}
		_, err := generateFrom(t, lib, toyHeader+c.declaration+"\n")
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.declaration, err, c.want)
		}
	}
}

func TestMistakesInTheDescription(t *testing.T) {
	lib := toy()
	lib.results = append(lib.results, "toyGone.*", "toyList.items")
	_, err := generateFrom(t, lib, toyHeader+"TOYresult toyNew(void);\n")
	for _, want := range []string{
		`pattern "toyGone.*" matches nothing`,
		"toyList.items: it is in both",
		"toyNew: no PFN_ typedef",
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
