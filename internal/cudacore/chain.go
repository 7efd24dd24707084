package cudacore

import (
	"slices"

	"github.com/gustgpu/gust/internal/backend"
)

// maxChains bounds the nodes of a graph that can run side by side. The driver takes time that
// grows with the square of that number, and a device has at most 32 queues for them.
const maxChains = 32

// chained returns what each node is to follow. That keeps the nodes' own order, and adds to it
// until they form at most maxChains chains. No node follows more than one of a chain.
func chained(nodes []backend.Node) [][]int {
	after, chainOf := make([][]int, len(nodes)), make([]int, len(nodes))
	var tails []int // the last node of each chain
	for i, node := range nodes {
		var latest [maxChains]int // 1 plus the last node of each chain that this one follows
		chain := -1
		for _, earlier := range node.After {
			c := chainOf[earlier]
			latest[c] = max(latest[c], earlier+1)
			if tails[c] == earlier {
				chain = c
			}
		}
		switch {
		case chain >= 0:
		case len(tails) < maxChains:
			chain, tails = len(tails), append(tails, i)
		default:
			chain = chainOf[slices.Min(tails)]
			latest[chain] = tails[chain] + 1
		}
		chainOf[i], tails[chain] = chain, i
		for _, n := range latest {
			if n != 0 {
				after[i] = append(after[i], n-1)
			}
		}
	}
	return after
}
