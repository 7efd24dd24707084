package ptx_test

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gustgpu/gust/internal/format/ptx"
)

const header = ".version 8.0\n.target sm_90\n.address_size 64\n"

func TestSignatures(t *testing.T) {
	const src = "\uFEFF// .entry commented() {\r\n.version 12.3\r\n" + `
.target sm_200
.file 1 "a{.entry.cu"
.global .b8 table[2] = {1, 2};
.extern .entry elsewhere(.param .u32 n);
.func (.param .b32 r) callee(.param .b32 x) { ret; }
.visible .entry first(
	.param .u64 .ptr .global .align 16 p,
	.param .f32 a,
	.param .align 8 .b8 s[24]
) .maxntid 128, 1, 1 .future 3 .pragma "nounroll";
{
	{ novel.op::x.16x256b {%r1, %r2}, ^[%rd1]; /* } */ }
}
.entry second { ret; }
.section .debug_str { $L: .b8 1, 2 }
` + "\x00.entry past_the_end() {"
	want := []ptx.Signature{
		{Name: "first", Params: []ptx.Param{
			{Name: "p", Type: ptx.U64, Size: 8, Align: 8, Pointer: true},
			{Name: "a", Type: ptx.F32, Size: 4, Align: 4},
			{Name: "s", Type: ptx.B8, Size: 24, Align: 8, Array: true},
		}},
		{Name: "second"},
	}
	got, err := ptx.Signatures([]byte(src))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("Signatures (-want +got):\n%s", diff)
	}
}

func TestSignaturesErrors(t *testing.T) {
	for src, want := range map[string]error{
		"":                                    ptx.ErrNotPTX,
		"\x7fELF":                             ptx.ErrNotPTX,
		header + ".entry k(":                  ptx.ErrSyntax,
		header + ".entry k()":                 ptx.ErrSyntax,
		header + ".entry k() { {}":            ptx.ErrSyntax,
		header + ".entry k(.param .q32 a) {}": ptx.ErrSyntax,
		header + "/* .entry k() {}":           ptx.ErrSyntax,
	} {
		if _, err := ptx.Signatures([]byte(src)); !errors.Is(err, want) {
			t.Errorf("Signatures(%q) = %v, want %v", src, err, want)
		}
	}
}
