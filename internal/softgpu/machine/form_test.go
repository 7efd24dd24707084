package machine_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

var hole = regexp.MustCompile(`<=?\w+>`)

// types returns those of the form's result and inputs.
func (f form) types() (result string, inputs []string) {
	for _, h := range hole.FindAllString(string(f), -1) {
		if t := strings.Trim(h, "<=>"); h[1] == '=' {
			result = t
		} else {
			inputs = append(inputs, t)
		}
	}
	return result, inputs
}

// A batch is a kernel that computes many forms, a thread for each row. Its data
// has a column for each result, and then those of the inputs.
type batch struct {
	source string
	data   []uint64
}

const batchThreads = 64

func newBatch(forms []form) batch {
	const columnSize = 8 * formRows
	b, placed := batch{data: make([]uint64, len(forms)*formRows)}, map[string]int{}
	var code strings.Builder
	code.WriteString(`.reg .pred q, q2, x1_<6>; .reg .b16 h, x16_<6>; .reg .b32 r, r2, cell, x32_<6>; .reg .b64 d, slot, x64_<6>;
		mad.wide.u32 %word, %i, 8, %base; mov.u32 cell, cells; mad.lo.u32 cell, %r3, 8, cell;`)
	for i, f := range forms {
		register := func(t string, n int) (name string, bits int) {
			bits = pick(widthOf(t) == 8, 16, widthOf(t))
			return fmt.Sprintf("x%d_%d", bits, n), bits
		}
		result, inputs := f.types()
		out, bits := register(result, len(inputs))
		fmt.Fprintf(&code, "\nadd.u64 slot, %%word, %d;", i*columnSize)
		position := 0
		body := hole.ReplaceAllStringFunc(string(f), func(h string) string {
			if h[1] == '=' {
				return out
			}
			t := inputs[position]
			key := fmt.Sprint(t, "/", position)
			if placed[key] == 0 {
				placed[key], b.data = 8*len(b.data), append(b.data, column(t, position)...)
			}
			name, bits := register(t, position)
			if position++; bits == 1 {
				fmt.Fprintf(&code, "ld.global.b16 %%h0, [%%word+%d]; setp.ne.b16 %s, %%h0, 0;", placed[key], name)
			} else {
				fmt.Fprintf(&code, "ld.global.b%d %s, [%%word+%d];", bits, name, placed[key])
			}
			return name
		})
		widen := map[int]string{1: "selp.u64 d, 1, 0, ", 16: "cvt.u64.u16 d, ", 32: "cvt.u64.u32 d, ", 64: "mov.b64 d, "}[bits]
		fmt.Fprintf(&code, " %s; %s%s; st.global.u64 [slot], d;", body, widen, out)
	}
	b.source = kernel(fmt.Sprintf(".shared .align 8 .b8 cells[%d];", 8*batchThreads), code.String()+"ret;")
	return b
}

// computeForms calls use with the results of each form.
func computeForms(t *testing.T, use func(t *testing.T, f form, results []uint64)) {
	const batchSize = 64
	forms := allForms()
	for first := 0; first < len(forms); first += batchSize {
		t.Run(fmt.Sprint(first), func(t *testing.T) {
			forms := forms[first:min(first+batchSize, len(forms))]
			b := newBatch(forms)
			execute(t, b.source, formRows/batchThreads, batchThreads, b.data)
			for i, f := range forms {
				use(t, f, b.data[i*formRows:][:formRows])
			}
		})
	}
}
