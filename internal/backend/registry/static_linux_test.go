package registry_test

import (
	"debug/buildinfo"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/internal/testing/testenv"
)

func TestAProgramWithoutGPUsIsStatic(t *testing.T) {
	testenv.SkipUnderRace(t)
	if _, err := os.Stat("../../../go.mod"); err != nil {
		t.Skip("needs gust's source")
	}
	path := filepath.Join(t.TempDir(), "static")
	if out, err := exec.Command("go", "build", "-tags", "gust_nogpu", "-o", path, "./testdata/static").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, segment := range cudatest.Keep(elf.Open(path))(t).Progs {
		if segment.Type == elf.PT_INTERP || segment.Type == elf.PT_DYNAMIC {
			t.Errorf("the program has a segment %v", segment.Type)
		}
	}
	for _, module := range cudatest.Must(buildinfo.ReadFile(path))(t).Deps {
		if strings.Contains(module.Path, "purego") {
			t.Errorf("the program links %s", module.Path)
		}
	}

	t.Setenv("GUST_DEVICE", "")
	out, err := exec.Command(path).CombinedOutput()
	refusals, ok := strings.CutPrefix(string(out), "cpu [3] <nil>\nsoft [3] <nil>\nany is cpu\na host function: <nil>\n")
	if err != nil || !ok || strings.Count(refusals, "gust_nogpu") != 4 {
		t.Errorf("%v\n%s", err, out)
	}
}
