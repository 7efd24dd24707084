package cpu

import "time"

const (
	// promptShareTime takes the place of shareTime for a team's second member, while helpers come within that time.
	// They do if a core is awake, as it is when it has just left a job, or spins to wait for this one.
	promptShareTime = 10 * time.Microsecond
	// longestDoubt bounds the jobs that go without promptShareTime after a helper was late.
	longestDoubt = 64
)

// trust is what a team has learned of its helpers. Each late one in a row doubles the jobs until it counts on one again.
type trust struct {
	begun        bool
	doubt, after int // the jobs that are still to doubt, and those that will after the next late helper
}

// isEager is called once for each job, and reports whether it can count on a prompt helper. The first job cannot.
func (t *trust) isEager() bool {
	eager := t.begun && t.doubt == 0
	t.begun, t.doubt = true, max(t.doubt-1, 0)
	return eager
}

// learn follows a job that asked for a helper.
func (t *trust) learn(prompt bool) {
	if prompt {
		t.doubt, t.after = 0, 0
	} else {
		t.doubt, t.after = t.after, min(2*t.after+1, longestDoubt)
	}
}
