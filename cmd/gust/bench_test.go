package main

import (
	"encoding/json"
	"testing"
)

func TestBench(t *testing.T) {
	var record benchRecord
	if err := json.Unmarshal([]byte(succeeds(t, "bench --json", `"unit":"GB/s"`, "a kernel and a wait")), &record); err != nil || record.Device == "" {
		t.Fatalf("got %+v and %v", record, err)
	}
	for _, r := range record.Results {
		if r.Value <= 0 {
			t.Errorf("%+v", r)
		}
	}
	fails(t, "bench --device abacus:0", "abacus:0", "soft")
}
