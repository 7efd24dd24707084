package main

import (
	"errors"
	"io"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/kernel"
)

// model is GPT-2 on a device. It works on one text at a time.
type model struct {
	config
	queue   *gust.Queue
	tilings []tiling // those that prefill chooses from

	embedding embeddingArg
	layers    []layer
	head      linear // gives a logit for each token of the vocabulary

	// Prefill has a row for each token of the prompt in these. Decoding uses their first rows.
	states                 *gust.Buffer[float32]
	narrowRows, hiddenRows *gust.Buffer[kernel.BFloat16] // the inputs of the next linear map

	// These are for the newest token.
	cursor    *gust.Buffer[cursor]
	spans     *gust.Buffer[span]
	scores    *gust.Buffer[float32]
	finalists *gust.Buffer[candidate]

	// The kernels read the prompt from the host's memory, and write each new token there. So that the host
	// can read one token while the next are made, each of decodeGraphs writes to its own element of chosen.
	prompt, chosen *gust.Pinned[int32]
	decodeGraphs   [ahead]*gust.Graph

	prefillGraph *gust.Graph // writes to the first element of chosen
	prefillEnd   cursor      // what prefillGraph was captured for
	owned        []io.Closer
}

type layer struct {
	query, combine linear // before and after attention
	expand, shrink linear // before and after GELU
	// cache has a row for each position, with its query, its key and its value. Each of those has the heads side by side.
	cache *gust.Buffer[kernel.BFloat16]
}

// linear is a linear map. Its matrix has a row for each output.
type linear struct {
	matrix *gust.Buffer[kernel.BFloat16]
	bias   *gust.Buffer[float32]
}

// Close frees the model once its pending work has ended.
func (m *model) Close() error {
	var err error
	if m.prefillGraph != nil {
		err = m.prefillGraph.Close()
	}
	for _, object := range m.owned {
		err = errors.Join(err, object.Close())
	}
	return errors.Join(err, m.queue.Close())
}
