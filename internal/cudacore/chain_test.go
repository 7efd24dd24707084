package cudacore

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/gustgpu/gust/internal/backend"
)

func TestChainsKeepTheOrderAndBoundTheWidth(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, edges := range []int{0, 1, 3, 100} {
		nodes := make([]backend.Node, 500)
		for i := 1; i < len(nodes); i++ {
			nodes[i].After = random.Perm(i)[:random.IntN(min(i, edges)+1)]
		}
		ancestors, roots := make([]big.Int, len(nodes)), 0
		for i, after := range chained(nodes) {
			for _, earlier := range after {
				ancestors[i].Or(&ancestors[i], &ancestors[earlier])
				ancestors[i].SetBit(&ancestors[i], earlier, 1)
			}
			for _, earlier := range nodes[i].After {
				if ancestors[i].Bit(earlier) == 0 {
					t.Fatalf("node %d no longer follows node %d", i, earlier)
				}
			}
			if len(after) == 0 {
				roots++
			}
			if len(after) > maxChains || roots > maxChains || edges == 0 && roots < min(i+1, maxChains) {
				t.Fatalf("node %d follows %d nodes, and there are %d roots so far", i, len(after), roots)
			}
		}
	}
}
