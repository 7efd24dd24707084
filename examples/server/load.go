package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"
)

const (
	maxRequests = 10_000
	// One request in hurriedShare has a deadline that it may well miss.
	hurriedShare = 5
)

// load sends n requests at once, and checks the answers. Only a hurried request may
// time out. Each time one does, it calls onLate, which may be nil, with their number.
func load(ctx context.Context, url string, n int, onLate func(int)) (answered, late int, err error) {
	client := &http.Client{Transport: new(http.Transport)} // with no proxy
	defer client.CloseIdleConnections()
	type outcome struct {
		late bool
		err  error
	}
	outcomes := make(chan outcome, n)
	for i := range n {
		go func() {
			timeout, hurried := time.Minute, i%hurriedShare == hurriedShare-1
			if hurried {
				timeout = time.Duration(i%2000) * time.Microsecond
			}
			late, err := ask(ctx, client, url, i, timeout)
			if late && !hurried {
				err = fmt.Errorf("it timed out after %v", timeout)
			}
			if err != nil {
				err = fmt.Errorf("request %d: %w", i, err)
			}
			outcomes <- outcome{late, err}
		}()
	}
	for range n {
		switch o := <-outcomes; {
		case o.err != nil:
			return answered, late, o.err
		case !o.late:
			answered++
		default:
			if late++; onLate != nil {
				onLate(late)
			}
		}
	}
	return answered, late, nil
}

// ask sends request i, whose inputs are small integers, so that the answer is exact.
func ask(ctx context.Context, client *http.Client, url string, i int, timeout time.Duration) (late bool, err error) {
	xs, want := make([]float32, inputs), make([]float32, outputs)
	for j := range xs {
		xs[j] = float32(i + j)
		for k := range want {
			want[k] += weight(k, j) * xs[j]
		}
	}
	body, err := json.Marshal(xs)
	if err != nil {
		return false, err
	}
	url += fmt.Sprintf("/score?timeout=%dus", timeout.Microseconds())
	if i%4 == 0 {
		url += "&priority=high"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return false, err
	}
	response, err := client.Do(request)
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil || response.StatusCode == http.StatusGatewayTimeout {
		return err == nil, err
	}
	var got []float32
	if json.Unmarshal(body, &got) != nil || !slices.Equal(got, want) {
		return false, fmt.Errorf("wrong answer: %s: %.200s", response.Status, body)
	}
	return false, nil
}
