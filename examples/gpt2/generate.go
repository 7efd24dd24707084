package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/gustgpu/gust"
)

// sampling says how to choose each token. A temperature of 0 takes the most likely one.
type sampling struct {
	Temperature float32
	Seed        uint64
}

// ahead is how many tokens are submitted before the host waits for the first of them, so that the device is never idle.
const ahead = 4

// room returns how many tokens can follow a prompt. The last of them needs no position, since the model never reads it.
func (c config) room(prompt []int32) (int, error) {
	switch {
	case len(prompt) == 0:
		return 0, errors.New("the prompt is empty; to start a text from nothing, give " + endOfText)
	case len(prompt) > c.Positions:
		return 0, fmt.Errorf("the prompt has %d tokens, and the model takes at most %d", len(prompt), c.Positions)
	}
	return c.Positions - len(prompt) + 1, nil
}

// generate passes the tokens that follow a prompt to yield. It stops when yield returns false, after count tokens,
// or when the model has no more positions. After an error, work may be pending, and the model can only be closed.
func (m *model) generate(ctx context.Context, prompt []int32, count int, s sampling, yield func(token int32) bool) error {
	room, err := m.room(prompt)
	if err != nil {
		return err
	}
	if err := m.capturePrefill(cursor{Position: int32(len(prompt) - 1), Sampling: s}); err != nil {
		return err
	}
	copy(m.prompt.Data(), prompt)

	count = min(count, room)
	steps := []*gust.Event{m.queue.LaunchGraph(m.prefillGraph)}
	for i := range count {
		for len(steps) < min(i+ahead, count) {
			steps = append(steps, m.queue.LaunchGraph(m.decodeGraphs[len(steps)%ahead]))
		}
		if err := steps[i].Wait(ctx); err != nil {
			return err
		}
		if !yield(m.chosen.Data()[i%ahead]) {
			break
		}
	}
	return m.queue.Wait(ctx)
}

// capturePrefill makes m.prefillGraph the graph for prompts that end at a cursor.
func (m *model) capturePrefill(end cursor) error {
	if m.prefillGraph != nil && end == m.prefillEnd {
		return nil
	}
	graph, err := m.queue.Capture(func(q *gust.Queue) error { return m.prefill(q, end) })
	if err != nil {
		return err
	}
	if m.prefillGraph != nil {
		err = m.prefillGraph.Close()
	}
	m.prefillGraph, m.prefillEnd = graph, end
	return err
}
