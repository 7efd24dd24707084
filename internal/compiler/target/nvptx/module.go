package nvptx

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
	"unsafe"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/core/program"
)

// module is the state for what surrounds a kernel in its PTX.
type module struct {
	architecture
	keys      map[*program.Site]uint64
	files     map[string]int
	tables    map[*ir.Symbol]string
	dynamic   bool
	functions string
	front     strings.Builder // the declarations
}

// write returns the PTX of f, which was lowered from k.
func write(a architecture, f *ir.Func, k *program.Kernel) string {
	m := &module{architecture: a, keys: map[*program.Site]uint64{}, files: map[string]int{}, tables: map[*ir.Symbol]string{}}
	for i, site := range k.Sites {
		m.keys[site] = k.Key(i)
	}
	m.declareTables(f)
	start, code := m.kernel(k, f)
	if f.Launch.HasTensorMaps() { // such code also has wgmma and setmaxnreg
		a.suffix = "a"
	}
	header := fmt.Sprintf(".version %s\n.target %s\n.address_size 64\n", a.version, a.name())
	// The instructions are most of the text, so the rest joins them in their memory.
	text := slices.Insert(append(code, "}\n"...), 0, []byte(header+m.front.String()+m.functions+start)...)
	return unsafe.String(&text[0], len(text))
}

// WithBlocksPerMultiprocessor returns the code of a kernel that declares its block, with a request
// to the driver's compiler: to leave registers for that many blocks on a multiprocessor.
func WithBlocksPerMultiprocessor(code string, blocks int) string {
	return strings.Replace(code, "\n.reqntid ", fmt.Sprintf("\n.minnctapersm %d\n.reqntid ", blocks), 1)
}

// waitForEarlier begins each kernel, where the target has it, so that any launch may overlap the one
// before it. It costs other launches nothing.
const waitForEarlier = "griddepcontrol.wait"

// WaitsFirst reports whether a kernel's code waits for the launch before it, before it touches memory.
func WaitsFirst(code string) bool { return strings.Contains(code, "\t"+waitForEarlier+";") }

// safeInName returns the character that stands for r in the name of a file.
func safeInName(r rune) rune {
	if r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("./+-", r)) {
		return r
	}
	return '_'
}

func (m *module) file(name string) int {
	if m.files[name] == 0 {
		m.files[name] = len(m.files) + 1
		fmt.Fprintf(&m.front, ".file %d \"%s\"\n", m.files[name], strings.Map(safeInName, name))
	}
	return m.files[name]
}

// declareTables puts the tables in global memory, since threads that read different places of
// constant memory take turns. An initializer can name only earlier variables, so the tables that
// hold or are reached by pointers go into layers, each of which is one variable.
func (m *module) declareTables(f *ir.Func) {
	symbols := f.Symbols()
	holders, waiting := make(map[*ir.Symbol][]*ir.Symbol), make(map[*ir.Symbol]int)
	for _, s := range symbols {
		waiting[s] = len(s.Refs)
		for _, ref := range s.Refs {
			holders[ref.To] = append(holders[ref.To], s)
		}
	}
	var layer []*ir.Symbol
	for _, s := range symbols {
		switch {
		case s.Space != ir.Table || len(s.Refs) > 0:
		case holders[s] != nil:
			layer = append(layer, s)
		default:
			m.tables[s] = fmt.Sprint("table", len(m.tables))
			set := bytes.TrimRight(s.Data, "\x00")
			m.declare(m.tables[s], ".b8", max(1, s.Size), len(set), func(i int) string { return strconv.Itoa(int(set[i])) })
		}
	}
	places := make(map[*ir.Symbol]layerPlace)
	for len(layer) > 0 {
		m.declareLayer(layer, places, false)
		var next []*ir.Symbol
		for _, s := range layer {
			for _, holder := range holders[s] {
				waiting[holder]--
				if waiting[holder] == 0 {
					next = append(next, holder)
				}
			}
		}
		layer = next
	}
	cyclic := slices.DeleteFunc(symbols, func(s *ir.Symbol) bool { return waiting[s] == 0 })
	if len(cyclic) > 0 {
		m.declareLayer(cyclic, places, true)
	}
}

// layerPlace is where a table is in the variable of its layer.
type layerPlace struct {
	variable string
	start    int64
}

// declareLayer writes one variable that holds some tables, and adds them to places.
func (m *module) declareLayer(layer []*ir.Symbol, places map[*ir.Symbol]layerPlace, cyclic bool) {
	name := fmt.Sprint("linked", len(m.tables))
	var data []byte
	for _, s := range layer {
		places[s] = layerPlace{name, int64(len(data))}
		m.tables[s] = fmt.Sprint(name, "+", len(data))
		data = append(data, s.Data...)
		data = append(data, make([]byte, ir.MaxAlign-len(data)%ir.MaxAlign)...)
	}
	addresses := make(map[int64]string)
	for _, s := range layer {
		for _, ref := range s.Refs {
			to := places[ref.To]
			addresses[places[s].start+ref.Offset] = fmt.Sprintf("generic(%s)+%d", to.variable, to.start+ref.Addend)
		}
	}
	words := len(data) / 8
	if cyclic {
		// Only a variable that was first declared as external can name itself. ptxas warns of that.
		fmt.Fprintf(&m.front, ".extern .global .align %d .u64 %s[%d];\n.visible ", ir.MaxAlign, name, words)
	}
	m.declare(name, ".u64", int64(words), words, func(i int) string {
		return cmp.Or(addresses[8*int64(i)], fmt.Sprintf("%#x", binary.LittleEndian.Uint64(data[8*i:])))
	})
}

// declare writes an array in global memory, of which the first elements are set and the others 0.
func (m *module) declare(name, typ string, length int64, set int, element func(int) string) {
	fmt.Fprintf(&m.front, ".global .align %d %s %s[%d]", ir.MaxAlign, typ, name, length)
	separator := " = {"
	for i := range set {
		m.front.WriteString(separator)
		if i%32 == 0 {
			m.front.WriteString("\n\t")
		}
		m.front.WriteString(element(i))
		separator = ","
	}
	if set > 0 {
		m.front.WriteString("}")
	}
	m.front.WriteString(";\n")
}

func (m *module) dynamicShared() string {
	if !m.dynamic {
		m.dynamic = true
		m.front.WriteString(".extern .shared .align 16 .b8 dynamic[];\n")
	}
	return "dynamic"
}
