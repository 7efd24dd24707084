package hosttime

import (
	"testing"
	"time"
)

func TestStepsAreFine(t *testing.T) {
	// The least of many steps leaves out those in which the thread did not run.
	least := time.Hour
	for range 100 {
		start := Now()
		step := Since(start)
		for step == 0 {
			step = Since(start)
		}
		least = min(least, step)
	}
	if least < 0 || least > 20*time.Microsecond {
		t.Errorf("the least step is %v", least)
	}
}

func TestKeepsPaceWithGo(t *testing.T) {
	const slack = 20 * time.Millisecond // more than a step of Go's clock
	for range 2 {
		before, now, after := time.Now(), Now(), time.Now()
		if now.Before(before.Add(-slack)) || now.After(after.Add(slack)) {
			t.Errorf("%v is not between %v and %v", now, before, after)
		}
		time.Sleep(5 * slack)
	}
}
