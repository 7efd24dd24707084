package main

import (
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/nlpodyssey/safetensors"

	"github.com/gustgpu/gust/gusttest"
)

func output(t *testing.T, o options) (text, status string) {
	var out, rest strings.Builder
	must(0, o.run(t.Context(), openCPU(t), strings.NewReader("\n"), &out, &rest))
	return out.String(), rest.String()
}

func TestText(t *testing.T) {
	s := tiny()
	o := options{folder: s.save(t), prompt: "the 日", tokens: 100, temperature: 2, seed: 1}
	text, status := output(t, o)
	if !strings.HasPrefix(text, o.prompt) || len(text) < len(o.prompt)+12 || !utf8.ValidString(text) {
		t.Errorf("the text is %q", text)
	}
	if !strings.Contains(status, "100%\nThe text ends here, since the model has only 16 positions.") {
		t.Errorf("the status is %q", status)
	}

	for _, name := range []string{configFile, vocabularyFile, mergesFile} {
		edit(o.folder, name, func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") })
	}
	if again, _ := output(t, o); again != text {
		t.Errorf("with files from Windows the text is %q, and before it was %q", again, text)
	}
}

func TestEndOfText(t *testing.T) {
	s := tiny()
	for i := range s.Width { // gives the end of text by far the highest logit
		s.tensors["wte.weight"].values[int(s.EndOfText)*s.Width+i] = 1
		s.tensors["ln_f.bias"].values[i] = 1
	}
	if text, _ := output(t, options{folder: s.save(t), prompt: "the", tokens: 100}); text != "the\n" {
		t.Errorf("the text is %q", text)
	}
}

func TestSpeed(t *testing.T) {
	figures, _ := output(t, options{folder: tiny().save(t), speed: true})
	if !regexp.MustCompile(`^(prefill of 16 tokens: [\d.]+ ms\ndecoding of 16 tokens: \S+ tokens a second\n){2}$`).MatchString(figures) {
		t.Errorf("got %q", figures)
	}
}

// The device of gusttest also fails the test if a load that gives up leaves anything open.
func TestErrors(t *testing.T) {
	replace := func(name, old, with string) func(*options) {
		return func(o *options) {
			edit(o.folder, name, func(text string) string { return strings.Replace(text, old, with, 1) })
		}
	}
	truncate := func(name string, size int64) func(*options) {
		return func(o *options) { must(0, os.Truncate(filepath.Join(o.folder, name), size)) }
	}
	s, broken, dev := tiny(), tiny(), gusttest.Device(t)
	broken.tensors["ln_f.bias"].values[3] = float32(math.NaN())
	for want, spoil := range map[string]func(*options){
		"the prompt is empty": func(o *options) { o.prompt = "" },
		"the prompt has 17 tokens, and the model takes at most 16": func(o *options) { o.prompt = strings.Repeat("a", 17) },
		"not valid UTF-8":     func(o *options) { o.prompt = "\xff" },
		"-tokens is 0":        func(o *options) { o.tokens = 0 },
		"-temperature is NaN": func(o *options) { o.temperature = math.NaN() },
		"lacks merges.txt; name another folder with -model, or download": func(o *options) { must(0, os.Remove(filepath.Join(o.folder, mergesFile))) },

		"config.json: unexpected end of JSON":   truncate(configFile, 20),
		`is of type "bert"`:                     replace(configFile, "gpt2", "bert"),
		`activation_function is "relu"`:         replace(configFile, "gelu_new", "relu"),
		"need heads of 64":                      replace(configFile, `"n_head":1`, `"n_head":2`),
		"need a multiple of 8":                  replace(configFile, `"n_inner":8`, `"n_inner":9`),
		"must be positive":                      replace(configFile, `"n_layer":1`, `"n_layer":-1`),
		"scale_attn_by_inverse_layer_idx to be": replace(configFile, `idx":false`, `idx":true`),

		"but config.json has 200 tokens": replace(configFile, `"vocab_size":265`, `"vocab_size":200`),
		"a file may be truncated":        truncate(mergesFile, 19),
		"has in another order":           replace(mergesFile, "' s\n1 2", "1 2\n' s"),

		"(EOF); download it again":                 truncate(weightsFile, 0),
		"(unexpected EOF); download it again":      truncate(weightsFile, 100),
		"is truncated: it has 9000 of":             truncate(weightsFile, 9000),
		"tensor h.1.attn.c_attn.weight is missing": replace(configFile, `"n_layer":1`, `"n_layer":1000000000000`),
		"tensor h.0.mlp.c_fc.weight has the shape [64 8], but config.json calls for [64 256]": replace(configFile, `"n_inner":8`, `"n_inner":null`),
		"do not fit its shape":               replace(weightsFile, `"ln_f.bias":{"dtype":"F32"`, `"ln_f.bias":{"dtype":"F16"`),
		"is of type I32":                     func(o *options) { o.folder = s.saveAs(t, "", safetensors.I32) },
		"tensor ln_f.bias has the value NaN": func(o *options) { o.folder = broken.save(t) },
	} {
		o := options{folder: s.save(t), prompt: "the", tokens: 1}
		spoil(&o)
		if err := o.run(t.Context(), dev, nil, io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
