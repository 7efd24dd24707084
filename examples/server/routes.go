package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

const maxBody = 4 << 10

func routes(m *model) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /score", m.serveScore)
	mux.HandleFunc("GET /stats", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, map[string]any{"device": m.dev.Stats(), "normal": m.normal.Stats(), "urgent": m.urgent.Stats()})
	})
	return mux
}

func (m *model) serveScore(w http.ResponseWriter, r *http.Request) {
	query, q := r.URL.Query(), m.normal
	timeout, err := time.ParseDuration(cmp.Or(query.Get("timeout"), "1s"))
	if err != nil {
		http.Error(w, "timeout must be a duration, such as 50ms", http.StatusBadRequest)
		return
	}
	if priority := query.Get("priority"); priority == "high" {
		q = m.urgent
	} else if priority != "" {
		http.Error(w, "priority must be high, or left out", http.StatusBadRequest)
		return
	}
	var xs []float32
	if body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody)); err != nil || json.Unmarshal(body, &xs) != nil || len(xs) != inputs {
		http.Error(w, fmt.Sprintf("the body must be a JSON list of %d numbers, in at most %d bytes", inputs, maxBody), http.StatusBadRequest)
		return
	}

	ctx, cancel := context.WithTimeout(r.Context(), timeout)
	defer cancel()
	switch ys, err := m.score(ctx, q, xs); {
	case errors.Is(err, context.DeadlineExceeded):
		http.Error(w, err.Error(), http.StatusGatewayTimeout)
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	default:
		reply(w, ys)
	}
}

func reply(w http.ResponseWriter, value any) {
	body, err := json.Marshal(value)
	if err != nil {
		http.Error(w, "a result is too large for a float32", http.StatusUnprocessableEntity)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(append(body, '\n')) // the client may have left
}
