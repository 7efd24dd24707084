package machine_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/gustgpu/gust/internal/softgpu/machine"
)

// cString declares a global variable that holds text.
func cString(name, text string) string {
	return fmt.Sprintf(".global .u8 %s[] = {%s};", name, strings.ReplaceAll(strings.Trim(fmt.Sprintf("%d", []byte(text+"\x00")), "[]"), " ", ","))
}

func TestPrintf(t *testing.T) {
	for _, tt := range []struct {
		format string
		args   []any
		want   string
	}{
		{"plain 100%% %y", nil, "plain 100% %y"},
		{"%d %lld %u %hhd", []any{-5, int64(-1 << 40), -1, 0x1FF}, "-5 -1099511627776 4294967295 -1"},
		{"[%5d|%-5d|%05d|%+.3d|% d|%.0d]", []any{42, 42, -42, 7, 7, 0}, "[   42|42   |-0042|+007| 7|]"},
		{"%x %#X %#x %#o %#06x", []any{255, 255, 0, 8, 1}, "ff 0XFF 0 010 0x0001"},
		{"%c%f %.2e %g %g %G", []any{65, 1.5, 12345.678, 1e6, 0.25, 1e-5}, "A1.500000 1.23e+04 1e+06 0.25 1E-05"},
		{"%08.2f %05f %F %a", []any{-1.5, math.Inf(-1), math.NaN(), 3.0}, "-0001.50  -inf NAN 0x1.8p+1"},
		{"%s %5s %.1s %s %*d", []any{"", "", "", int64(0), -3, 1}, "hi    hi h (null) 1  "},
	} {
		body, offset := ".local .align 8 .b8 args[64]; mov.u64 %d3, hi;", 0
		for _, arg := range tt.args {
			size, value := 8, fmt.Sprint(arg)
			switch arg := arg.(type) {
			case int:
				size = 4
			case float64:
				value = fmt.Sprintf("%#x", math.Float64bits(arg))
			case string:
				value = "%d3"
			}
			offset = (offset+size-1)/size*size + size
			body += fmt.Sprintf("st.local.b%d [args+%d], %s;", 8*size, offset-size, value)
		}
		r := load(t, kernel(".extern .func (.param .b32 n) vprintf(.param .b64 format, .param .b64 args);"+cString("format", tt.format)+cString("hi", "hi"),
			body+"cvta.global.u64 %d1, format; cvta.local.u64 %d2, args; call (%r0), vprintf, (%d1, %d2);"))
		var got string
		counts := make([]int32, 2)
		l := linear(1, 2, mapped(r.memory, counts))
		l.Print = func(text []byte) { got += string(text) }
		if r.mustRun(t, l); got != tt.want+tt.want || int(counts[1]) != len(tt.args) {
			t.Errorf("two threads printed %q as %q, using %d arguments; want %q twice", tt.format, got, counts[1], tt.want)
		}
	}
}

func TestAssert(t *testing.T) {
	r := load(t, kernel(".extern .func __assertfail(.param .b64 a, .param .b64 b, .param .b32 c, .param .b64 d, .param .b64 e);"+
		cString("condition", "i < 3")+cString("file", "k.cu")+cString("function", "k()"),
		"setp.ge.u32 %p0, %i, 3; @%p0 call __assertfail, (condition, file, 7, function, 1);"))
	err := r.run(linear(1, 4, mapped(r.memory, make([]uint32, 4))))
	if f, ok := errors.AsType[*machine.Fault](err); !ok || f.Kind != machine.Assertion || f.Thread.X != 3 || f.Detail != "i < 3, in k() at k.cu:7" {
		t.Errorf("got %v", err)
	}
}
