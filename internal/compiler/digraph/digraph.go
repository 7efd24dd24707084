// Package digraph searches a directed graph, whose edges a function gives.
package digraph

import "slices"

// Reach returns the nodes that some lead to, with themselves.
func Reach[Node comparable](from []Node, next func(Node) []Node) map[Node]bool {
	seen := make(map[Node]bool)
	for work := slices.Clone(from); len(work) > 0; work = work[1:] {
		if !seen[work[0]] {
			seen[work[0]] = true
			work = append(work, next(work[0])...)
		}
	}
	return seen
}
