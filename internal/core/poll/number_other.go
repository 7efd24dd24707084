//go:build !amd64 || race

package poll

// Publish is Store. On amd64 it is weaker and faster.
func (n *Number) Publish(seq uint64) { n.Store(seq) }
