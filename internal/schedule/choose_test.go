package schedule

import (
	"slices"
	"testing"

	"github.com/gustgpu/gust/internal/backend"
)

type streamMaker struct{ backend.Device }

func (streamMaker) NewStream(backend.StreamOptions) (backend.Stream, error) { return nil, nil }

func TestConcurrentCopiesOfSlicesGetAStreamEach(t *testing.T) {
	q := &queue{device: &device{adapter: streamMaker{}, Shared: new(backend.Shared)}}
	q.addStream(nil, compute)
	first := q.chooseForSlice(writes)
	if q.chooseForSlice(writes) != first {
		t.Error("copies one after another take different streams")
	}
	var names []string
	for range 6 {
		st := q.chooseForSlice(writes)
		st.callers++
		names = append(names, st.name)
	}
	if want := []string{"write", "write 1", "write 2", "write 3", "write", "write 1"}; !slices.Equal(names, want) {
		t.Errorf("got the streams %q, want %q", names, want)
	}
}
