package main

import (
	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/kernel"
	"github.com/gustgpu/gust/launch"
)

// decode submits the work on the newest token, which ends by choosing the next. It takes six kernels for each layer.
func (m *model) decode(q *gust.Queue, chosen *gust.Pinned[int32]) error {
	state, attended, hidden := m.states.Slice(0, m.Width), m.narrowRows.Slice(0, m.Width), m.hiddenRows.Slice(0, m.Hidden)
	add, spans := launch.Grid(m.Width/outputsAtOnce), m.spans.Len()/m.Heads
	for _, l := range m.layers {
		q.Launch(l.query.warps(), queryTokenCall(l.cache, m.cursor, vectors(state), l.query.asVectors(), m.Epsilon))
		q.Launch(launch.Grid(m.Heads, spans), attendTokenCall(m.spans, shortVectors(l.cache), m.cursor))
		q.Launch(launch.Grid(m.Heads), joinSpansCall(attended, m.spans, spans))
		q.Launch(add, addTokenCall(state, shortVectors(attended), l.combine.asVectors()))
		q.Launch(l.expand.warps(), expandTokenCall(hidden, vectors(state), l.expand.asVectors(), m.Epsilon))
		q.Launch(add, addTokenCall(state, shortVectors(hidden), l.shrink.asVectors()))
	}
	m.predict(q, chosen, state)
	return nil
}

// predict submits the choice of the token that follows the one with this final state.
func (m *model) predict(q *gust.Queue, chosen *gust.Pinned[int32], state *gust.Buffer[float32]) {
	q.Launch(m.head.warps(), scoreTokensCall(m.scores, m.cursor, vectors(state), m.head.asVectors(), m.Epsilon))
	q.Launch(launch.Grid(m.finalists.Len()), findFinalistsCall(m.finalists, m.scores))
	q.Launch(launch.Grid(1), chooseTokenCall(chosen, m.cursor, m.states.Slice(0, m.Width), m.finalists, m.embedding))
}

func shortVectors(b *gust.Buffer[kernel.BFloat16]) *gust.Buffer[shortVector] {
	return gust.Reinterpret[shortVector](b)
}

func vectors(b *gust.Buffer[float32]) *gust.Buffer[vector] { return gust.Reinterpret[vector](b) }

func (l linear) asVectors() vectorMapArg {
	return vectorMapArg{Matrix: shortVectors(l.matrix), Bias: l.bias}
}

// warps returns the launch for a kernel that calls [vectorMap.ofNormalized].
func (l linear) warps() launch.Config {
	return launch.Over(divideUp(l.bias.Len(), outputsAtOnce) * kernel.WarpSize)
}
