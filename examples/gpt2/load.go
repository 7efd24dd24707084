package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/kernel"
)

// load puts the model in a folder on a device. It calls progress with the share of the work that is done.
func load(ctx context.Context, dev *gust.Device, folder string, c config, progress func(percent int)) (*model, error) {
	progress(0)
	file, err := os.Open(filepath.Join(folder, weightsFile))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	tensors, err := readHeader(file)
	if err != nil {
		return nil, err
	}
	q, err := dev.NewQueue(&gust.QueueOptions{InOrder: true})
	if err != nil {
		return nil, err
	}
	m := &model{config: c, queue: q, tilings: tilings}
	l := &loader{model: m, ctx: ctx, tensors: tensors}
	l.loadWeights(progress)
	l.allocateState()
	if l.err != nil {
		return nil, errors.Join(l.err, m.Close())
	}
	return m, nil
}

// loader fills in a model. Its steps do nothing after an error, so only the last needs a check.
type loader struct {
	*model
	ctx     context.Context
	tensors *checkpoint
	err     error
}

func (l *loader) loadWeights(progress func(percent int)) {
	steps := l.Layers + 2
	l.embedding = embeddingArg{Tokens: l.table("wte.weight", l.Vocabulary), Positions: l.table("wpe.weight", l.Positions)}
	for i := 0; i < l.Layers && l.err == nil; i++ {
		progress(100 * (i + 1) / steps)
		prefix := fmt.Sprintf("h.%d.", i)
		l.layers = append(l.layers, layer{
			query:   l.reader(prefix+"ln_1", prefix+"attn.c_attn", 3*l.Width),
			combine: l.writer(prefix+"attn.c_proj", l.Width),
			expand:  l.reader(prefix+"ln_2", prefix+"mlp.c_fc", l.Hidden),
			shrink:  l.writer(prefix+"mlp.c_proj", l.Hidden),
			cache:   allocate[kernel.BFloat16](l, l.Positions*3*l.Width),
		})
	}

	// The last map has no bias, and already has a row for each output. It is usually the table of tokens again.
	name := "wte.weight"
	if !l.Tied {
		name = "lm_head.weight"
	}
	matrix, gain, shift := l.read(name, l.Vocabulary, l.Width), l.read("ln_f.weight", l.Width), l.read("ln_f.bias", l.Width)
	if l.err != nil {
		return
	}
	w := weights{matrix, make([]float32, l.Vocabulary)}
	w.centerOutputs()
	w.absorb(gain, shift)
	l.head = l.upload(w)
	progress(100)
}

// table loads the vectors that start a token's state.
func (l *loader) table(name string, rows int) *gust.Buffer[kernel.BFloat16] {
	matrix := l.read(name, rows, l.Width)
	center(matrix, l.Width)
	return upload(l, rounded(matrix))
}

// reader loads a linear map that reads the state, together with the normalization before it.
func (l *loader) reader(norm, name string, outputs int) linear {
	matrix, bias := l.read(name+".weight", l.Width, outputs), l.read(name+".bias", outputs)
	gain, shift := l.read(norm+".weight", l.Width), l.read(norm+".bias", l.Width)
	if l.err != nil {
		return linear{}
	}
	w := transposed(matrix, bias)
	w.absorb(gain, shift)
	return l.upload(w)
}

// writer loads a linear map whose result is added to the state.
func (l *loader) writer(name string, inputs int) linear {
	matrix, bias := l.read(name+".weight", inputs, l.Width), l.read(name+".bias", l.Width)
	if l.err != nil {
		return linear{}
	}
	center(matrix, l.Width)
	center(bias, l.Width)
	return l.upload(transposed(matrix, bias))
}

func (l *loader) read(name string, shape ...int) (values []float32) {
	if l.err == nil {
		values, l.err = l.tensors.read(name, shape...)
	}
	return values
}

func (l *loader) upload(w weights) linear {
	return linear{matrix: upload(l, rounded(w.matrix)), bias: upload(l, w.bias)}
}

func (l *loader) allocateState() {
	l.states = allocate[float32](l, l.Positions*l.Width)
	l.narrowRows = allocate[kernel.BFloat16](l, l.Positions*l.Width)
	l.hiddenRows = allocate[kernel.BFloat16](l, l.Positions*l.Hidden)
	l.cursor = allocate[cursor](l, 1)
	l.spans = allocate[span](l, l.Heads*divideUp(l.Positions, keysInSpan))
	l.scores = allocate[float32](l, l.Vocabulary)
	l.finalists = allocate[candidate](l, divideUp(l.Vocabulary, blockSize))
	l.prompt, l.chosen = pin(l, l.Positions), pin(l, ahead)
	for i := range ahead {
		decode := func(q *gust.Queue) error { return l.decode(q, l.chosen.Slice(i, i+1)) }
		l.decodeGraphs[i] = own(l, func() (*gust.Graph, error) { return l.queue.Capture(decode) })
	}
}

func pin(l *loader, tokens int) *gust.Pinned[int32] {
	return own(l, func() (*gust.Pinned[int32], error) { return gust.AllocPinned[int32](l.queue.Device(), tokens) })
}

func allocate[T any](l *loader, n int) *gust.Buffer[T] {
	return own(l, func() (*gust.Buffer[T], error) { return gust.Alloc[T](l.queue.Device(), n) })
}

func upload[T any](l *loader, values []T) *gust.Buffer[T] {
	return own(l, func() (*gust.Buffer[T], error) { return gust.Upload(l.ctx, l.queue, values) })
}

// own creates an object that is closed with the model.
func own[T io.Closer](l *loader, create func() (T, error)) (object T) {
	if l.err != nil {
		return object
	}
	object, l.err = create()
	if l.err == nil {
		l.owned = append(l.owned, object)
	}
	return object
}
