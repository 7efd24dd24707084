package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"
)

// measure prints the time for a prompt that takes all the positions, and the speed of filling them from a prompt
// of one token. The host's work is included. huggingface.py measures PyTorch in the same way.
func (m *model) measure(ctx context.Context, out io.Writer) error {
	prompt := make([]int32, m.Positions)
	for i := range prompt {
		prompt[i] = int32(i % m.Vocabulary)
	}
	prefill, err := m.medianTime(ctx, prompt, 1)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "prefill of %d tokens: %.3f ms\n", m.Positions, prefill.Seconds()*1e3)
	decoding, err := m.medianTime(ctx, prompt[:1], m.Positions)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "decoding of %d tokens: %.1f tokens a second\n", m.Positions, float64(m.Positions)/decoding.Seconds())
	return nil
}

// medianTime generates count tokens again and again, 101 times or for half a second.
func (m *model) medianTime(ctx context.Context, prompt []int32, count int) (time.Duration, error) {
	run := func(count int) error {
		return m.generate(ctx, prompt, count, sampling{}, func(int32) bool { return true })
	}
	if err := run(min(count, 2)); err != nil { // captures the graph and warms the device up
		return 0, err
	}
	var times []time.Duration
	for begin := time.Now(); len(times) < 101 && time.Since(begin) < time.Second/2; {
		start := time.Now()
		if err := run(count); err != nil {
			return 0, err
		}
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	return times[len(times)/2], nil
}
