package cpu

import "testing"

func TestChainsPassVet(t *testing.T) {
	w := &writer{qualifier: func(string) string { return "cpucode" }}
	a, b := name("a"), name("b")
	is := func(c string) expression { return binary(name("x"), "==", name(c)) }
	for want, got := range map[string]expression{
		"a && b":           w.chain(w.chain(a, "&&", b), "&&", w.chain(b, "&&", a)),
		"(a || b) && a":    w.chain(w.chain(a, "||", b), "&&", a),
		"x == 1 || x == 2": w.chain(is("1"), "||", is("2")),
		"x == 1 && a && cpucode.Choose(x == 2, true, false)": w.chain(w.chain(is("1"), "&&", a), "&&", is("2")),
	} {
		if got.text != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
