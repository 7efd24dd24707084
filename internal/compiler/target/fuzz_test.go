package target_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gustgpu/gust/internal/compiler/opt"
	"github.com/gustgpu/gust/internal/compiler/target/nvptx"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/program"
)

func init() { opt.Verifying = true }

// Whatever the reader accepts can be lowered.
func FuzzLower(f *testing.F) {
	paths, _ := filepath.Glob("../opt/testdata/*.txt") // the pattern is well formed
	for _, path := range paths {
		file, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		for _, c := range strings.Split(string(file), "# ")[1:] {
			code, _, _ := strings.Cut(c, "=>")
			f.Add(code[strings.IndexByte(code, '\n'):])
		}
	}
	slice := program.Param{Kind: program.Slice, Type: "int32", Size: 4, Align: 4}
	f.Fuzz(func(t *testing.T, code string) {
		_, err := nvptx.For(9, 0).Lower(&program.Kernel{
			Params: []program.Param{slice, slice, {Kind: program.Value, Type: "int", Size: 8, Align: 8}},
			Sites:  []*program.Site{{Kind: program.Stops}}, Code: code, Program: new(program.Program),
		}, nil)
		if err != nil && !errors.Is(err, failure.ErrInvalid) {
			t.Error(err)
		}
	})
}
