// Gpt2 continues a text with the language model GPT-2, on a GPU or else on the CPU. README.md is its guide.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"strings"

	"github.com/gustgpu/gust"
)

// options are what the command line asks for.
type options struct {
	folder, prompt string
	tokens         int
	temperature    float64
	seed           uint64
	speed          bool
}

func main() {
	var o options
	flag.StringVar(&o.folder, "model", "model", "the `folder` with the model's files")
	flag.IntVar(&o.tokens, "tokens", 100, "the most tokens to add")
	flag.Float64Var(&o.temperature, "temperature", 0, "sample at this temperature, such as 0.7; 0 takes the most likely token")
	flag.Uint64Var(&o.seed, "seed", 1, "the seed for sampling")
	flag.BoolVar(&o.speed, "speed", false, "measure prefill and decoding, in place of continuing a prompt")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: gpt2 [FLAG...] PROMPT")
		flag.PrintDefaults()
	}
	flag.Parse()
	o.prompt = strings.Join(flag.Args(), " ")

	dev, err := gust.Open("any") // a GPU, or else the CPU
	if err == nil {
		err = errors.Join(o.run(context.Background(), dev, os.Stdin, os.Stdout, os.Stderr), dev.Close())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "gpt2:", err)
		os.Exit(1)
	}
}

// run writes the text or the figures to out, and all else to status.
func (o options) run(ctx context.Context, dev *gust.Device, in io.Reader, out, status io.Writer) error {
	if o.speed {
		return o.measure(ctx, dev, in, out, status)
	}
	if o.tokens < 1 {
		return fmt.Errorf("-tokens is %d, and must be at least 1", o.tokens)
	}
	if !(o.temperature >= 0 && o.temperature <= math.MaxFloat32) {
		return fmt.Errorf("-temperature is %v, and must be a number from 0 up", o.temperature)
	}
	if err := requireFiles(o.folder, configFile, weightsFile, vocabularyFile, mergesFile); err != nil {
		return err
	}
	c, err := readConfig(o.folder)
	if err != nil {
		return err
	}
	t, err := readTokenizer(o.folder, c.Vocabulary)
	if err != nil {
		return err
	}
	prompt, err := t.encode(o.prompt)
	if err != nil {
		return err
	}
	room, err := c.room(prompt) // before the wait for the weights
	if err != nil {
		return err
	}
	m, err := o.load(ctx, dev, c, status)
	if err != nil {
		return err
	}
	defer m.Close()

	text, added := wholeCharacters(out), 0
	_, failed := io.WriteString(text, o.prompt)
	err = m.generate(ctx, prompt, o.tokens, sampling{float32(o.temperature), o.seed}, func(token int32) bool {
		if token == c.EndOfText || failed != nil {
			return false
		}
		added++
		_, failed = io.WriteString(text, t.decode(token))
		return true
	})
	err = errors.Join(err, failed, text.Close())
	fmt.Fprintln(out)
	if added == room && added < o.tokens {
		fmt.Fprintf(status, "The text ends here, since the model has only %d positions.\n", c.Positions)
	}
	return err
}

// measure prints the figures of speed, and again after each line of in. Another program can so take turns with this one.
func (o options) measure(ctx context.Context, dev *gust.Device, in io.Reader, out, status io.Writer) error {
	if err := requireFiles(o.folder, configFile, weightsFile); err != nil {
		return err
	}
	c, err := readConfig(o.folder)
	if err != nil {
		return err
	}
	m, err := o.load(ctx, dev, c, status)
	if err != nil {
		return err
	}
	defer m.Close()
	fmt.Fprintln(status, "Enter measures again, and the end of the input stops.")
	for lines := bufio.NewScanner(in); ; {
		if err := m.measure(ctx, out); err != nil {
			return err
		}
		if !lines.Scan() {
			return lines.Err()
		}
	}
}

func (o options) load(ctx context.Context, dev *gust.Device, c config, status io.Writer) (*model, error) {
	defer fmt.Fprintln(status)
	return load(ctx, dev, o.folder, c, func(percent int) {
		fmt.Fprintf(status, "\rLoading %s onto %s (%s): %d%%", o.folder, dev, dev.Info().Name, percent)
	})
}
