package devcode

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gustgpu/gust/internal/core/failure"
)

func parameters(t *testing.T) []byte {
	t.Helper()
	code, err := os.ReadFile("../../conformance/testdata/parameters.spv")
	if err != nil {
		t.Skip("needs the repository:", err)
	}
	return code
}

func TestDetect(t *testing.T) {
	elf := func(machine string) string { return "\x7fELF" + strings.Repeat("\x00", 14) + machine + "\x00" }
	for code, want := range map[string]Format{
		"\ufeffkernel void k() {}\x00":                   Source,
		"struct s s = {\n.version = 1.0,\n.target = 2};": Source,
		"\ufeff.version 8.0\r\n.target sm_90\r\n":        CUDA,
		"// PTX\n.version 8.0\n.target sm_90\n":          CUDA,
		elf("\xbe"):                                      CUDA,
		elf("\xe0"):                                      AMDObject,
		elf("\xcd"):                                      OtherELF,
		"CCOB\x02\x00":                                   CompressedBundle,
		"CCOB is a macro":                                Source,
		"\xff\xfek\x00":                                  UTF16,
		"a\x00b":                                         Unknown,
	} {
		if got := Detect([]byte(code)); got != want {
			t.Errorf("%q is %v, want %v", code, got, want)
		}
	}
}

func TestSPIRV(t *testing.T) {
	code := parameters(t)
	swapped := slices.Clone(code)
	for word := range slices.Chunk(swapped, 4) {
		slices.Reverse(word)
	}
	kernels, native, err := ReadSPIRV(swapped)
	if err != nil || !slices.Equal(native, code) {
		t.Fatal("the other byte order is not read:", err)
	}
	bundled, err := ReadAMD(BundleSPIRV(code))
	if err != nil || !slices.Equal(bundled.Names(), kernels.Names()) {
		t.Fatalf("its bundle has %v: %v", bundled.Names(), err)
	}
	params, err := kernels["gather"].Signature(nil, "gather")
	const want = "[a pointer an integer of 8 bits an integer of 16 bits an integer of 32 bits a pointer or a 64-bit integer a float32 a struct of 24 bytes a pointer]"
	if got := fmt.Sprint(params); got != want || kernels["eight"].Block != [3]int{8, 1, 1} || !kernels["reverse"].HasLocal() {
		t.Errorf("gather takes %s (%v), eight is %+v, and reverse %+v", got, err, kernels["eight"], kernels["reverse"])
	}
}

func TestTruncatedCodeIsRefused(t *testing.T) {
	code := parameters(t)
	for n := 4; n < len(code); n++ {
		if _, _, err := ReadSPIRV(code[:n]); !errors.Is(err, failure.ErrInvalid) {
			t.Fatalf("%d of %d bytes of SPIR-V give %v", n, len(code), err)
		}
	}
	compressed := append([]byte("CCOB\x02\x00\x01\x00\x40\x00\x00\x00"), make([]byte, 0x40-12)...)
	for _, whole := range [][]byte{BundleSPIRV(code), compressed} {
		for n := len(bundleMagic); n <= len(whole); n++ {
			if _, err := ReadAMD(whole[:n]); errors.Is(err, failure.ErrInvalid) == (n == len(whole)) {
				t.Fatalf("%d of %d bytes of %v give %v", n, len(whole), Detect(whole), err)
			}
		}
	}
}

func TestDamageNeverPanics(t *testing.T) {
	whole, random, refused := BundleSPIRV(parameters(t)), rand.New(rand.NewPCG(1, 2)), 0
	for range 5000 {
		code := slices.Clone(whole)
		for range 3 {
			code[len(bundleMagic)+random.IntN(len(code)-len(bundleMagic))] = byte(random.Uint32())
		}
		kernels, err := ReadAMD(code)
		if err != nil {
			refused++
		}
		for name, k := range kernels {
			_, _ = k.Signature(nil, name)
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

func TestJoinFlags(t *testing.T) {
	got, err := JoinFlags([]string{"-DN=2", "-Imy headers", "-I", "more headers", `-DS="text"`})
	if want := `-DN=2 -I "my headers" -I "more headers" -DS="text"`; got != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
	for _, flag := range []string{"-DT=unsigned int", "two words", `-DS="`, `-Ia" -DX "b`, "-DA\n-DB", "-D\x00"} {
		if got, err := JoinFlags([]string{flag}); !errors.Is(err, failure.ErrInvalid) {
			t.Errorf("%q becomes %q", flag, got)
		}
	}
}
