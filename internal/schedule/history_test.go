package schedule

import (
	"testing"

	"github.com/gustgpu/gust/internal/core/memory"
)

func TestUnlockedMemoryIsOrderedOnTheHost(t *testing.T) {
	accesses := []memory.Access{memory.Read, memory.ReadWrite, memory.Overwrite}
	for _, hostOnly := range []bool{false, true} {
		for _, earlier := range accesses {
			for _, later := range accesses {
				h, first, second := &history{hostOnly: hostOnly}, &Command{work: new(work)}, &Command{work: new(work)}
				h.record(first, &memory.Use{Region: memory.Region{Size: 4}, Access: earlier})
				h.record(second, &memory.Use{Region: memory.Region{Size: 4}, Access: later})
				edges := second.work.edges
				if awaited, want := len(edges) == 1 && edges[0].need&ended != 0, hostOnly && (earlier != memory.Read || later != memory.Read); awaited != want {
					t.Errorf("access %d after %d, with hostOnly %v: the host waits is %v", later, earlier, hostOnly, awaited)
				}
			}
		}
	}
}
