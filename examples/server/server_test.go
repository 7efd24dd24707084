package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gustgpu/gust/gusttest"
	"github.com/gustgpu/gust/internal/testing/cudatest"
	"github.com/gustgpu/gust/internal/testing/standin"
)

func testModel(t *testing.T) *model {
	dev := cudatest.Keep(gusttest.Device(t), nil)(t) // the model's objects are closed with it
	return cudatest.Must(newModel(t.Context(), dev))(t)
}

func TestProgram(t *testing.T) {
	var report strings.Builder
	if err := run(&report, "any", "", 500); err != nil || !strings.Contains(report.String(), "answered") {
		t.Errorf("%v, after\n%s", err, &report)
	}
}

func TestOnEachAdapter(t *testing.T) {
	standin.OnEachAdapter(t, func(t *testing.T, device string) {
		if err := run(io.Discard, device, "", 40); err != nil {
			t.Error(err)
		}
	})
}

// The weights are busy until every hurried request has timed out, some of them with
// commands in the queue and some waiting for room.
func TestTimeoutsDisturbNobody(t *testing.T) {
	const n = 500
	m := testModel(t)
	server := httptest.NewServer(routes(m))
	defer server.Close()
	busy, free := context.WithCancel(t.Context())
	defer free()
	m.normal.CallHost(func(context.Context) error { <-busy.Done(); return nil }, m.weights)

	answered, late, err := load(t.Context(), server.URL, n, func(late int) {
		if inFlight := m.dev.Stats().InFlight; inFlight > 2*maxInFlight {
			t.Errorf("%d commands are in flight", inFlight)
		}
		if late == n/hurriedShare {
			free()
		}
	})
	if err != nil || late != n/hurriedShare || answered != n-late {
		t.Fatalf("%d answered and %d late: %v", answered, late, err)
	}
	if err := m.dev.Reclaim(t.Context()); err != nil {
		t.Fatal(err)
	}
	if stats := m.dev.Stats(); stats.Allocated != 4*inputs*outputs {
		t.Errorf("only the weights should be left, and the device has %+v", stats)
	}
}

func TestBadRequests(t *testing.T) {
	handler := routes(testModel(t))
	const good = "[1,2,3,4,5,6,7,8]"
	for _, c := range []struct {
		method, target, body string
		status               int
		want                 string
	}{
		{"POST", "/score?timeout=soon", good, http.StatusBadRequest, "timeout"},
		{"POST", "/score?priority=low", good, http.StatusBadRequest, "priority"},
		{"POST", "/score", "[1,2]", http.StatusBadRequest, "8 numbers"},
		{"POST", "/score", good + strings.Repeat(" ", maxBody), http.StatusBadRequest, "4096 bytes"},
		{"POST", "/score?timeout=1m", "[3e38,0,0,0,0,0,0,0]", http.StatusUnprocessableEntity, "too large"},
		{"POST", "/score?timeout=0s", good, http.StatusGatewayTimeout, "deadline"},
		{"POST", "/score?timeout=1m", "[1,0,0,0,0,0,0,0]", http.StatusOK, "[-5,2,-2,"},
		{"GET", "/stats", "", http.StatusOK, `"InFlight":0`},
	} {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest(c.method, c.target, strings.NewReader(c.body)))
		if w.Code != c.status || !strings.Contains(w.Body.String(), c.want) {
			t.Errorf("%s %s gives %d: %.200s", c.method, c.target, w.Code, w.Body)
		}
	}
}
