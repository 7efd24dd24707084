package cpu

import (
	"cmp"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gustgpu/gust/internal/core/hosttime"
)

const (
	// shareTime is the least work that earns a core: waking a thread takes a good part of it.
	shareTime = 35 * time.Microsecond
	// graceTime is about how long the leader takes to start the next job, or to wake the job's waiter.
	graceTime = 3 * time.Microsecond
	// chunkTime is how much work a member claims at once. It hides the cost of claiming.
	chunkTime = 100 * time.Microsecond
	// A member's first chunk is one part, since other arguments can make a launch far longer than the last. Each
	// further one has at most chunkGrowth times the parts of the one before, which may have been unusually light.
	chunkGrowth = 8
	// tellingTime is the shortest chunk whose time is mostly that of its parts.
	tellingTime = 2 * time.Microsecond
	// alarmTime is when a job gets all cores whatever its estimate, as its first chunk may be all of its time.
	alarmTime = time.Millisecond
	// turnTime is how long a member works before other goroutines get a turn. Go itself takes 10 to 20 ms.
	turnTime = time.Millisecond
	// leastResident is about as many blocks as a large GPU runs at once.
	leastResident = 2048
)

// job is work in numbered parts, which can be done side by side.
type job interface {
	// run does the parts from first to end-1. An error ends the job.
	run(w *worker, first, end uint64) error
}

// chunk is the parts from first to end-1.
type chunk struct{ first, end uint64 }

// team spreads one job at a time over as many goroutines as its length is worth. Its leader is the
// caller of [team.do], and works too. The zero value is ready for use.
type team struct {
	_ [64]byte // each job writes these fields, and whoever submits it reads their neighbours on another core

	// These are fixed while a job has members.
	job    job
	shares []share
	cores  int
	eager  bool // a second member need earn only promptShareTime

	size   atomic.Int32  // the members that the job's length has earned, up to cores
	spun   atomic.Bool   // a part has waited for another, so chunks are single parts
	edges  atomic.Uint64 // counts the starts and the ends of jobs, and so is odd during one
	_      [64]byte      // members mostly only read the fields above
	mu     sync.Mutex
	gone   sync.Cond // the last member has left
	err    error
	spare  []chunk // what spinning members have given back
	wanted int     // the members that are on their way
	// A member spins from its part's first call of [team.spin] to the end of that part.
	members, spinning int

	called time.Duration // when the job asked for its second member
	prompt bool          // that member came within promptShareTime
	trust  trust

	alarm    *time.Timer
	alarmFor uint64 // the job that was running when the alarm was set, or 0 if it is not set
	_        [64]byte
}

// do returns when all the parts of a job are done, or it has failed. Given the nanoseconds that a
// part is expected to take, or 0, it returns those that the leader's parts took. The parts start in order if that is asked for.
func (t *team) do(j job, parts uint64, estimate float64, inOrder bool) (measured float64, err error) {
	w := getWorker()
	defer spareWorkers.Put(w)
	if parts == 1 {
		return 0, j.run(w, 0, 1)
	}
	t.begin(w, j, parts, estimate, inOrder)
	edge := t.edges.Load()
	measured = t.work(w)
	t.linger(edge, 0)

	t.mu.Lock()
	defer t.mu.Unlock()
	for t.members > 0 {
		t.gone.Wait()
	}
	t.job = nil
	if t.size.Load() > 1 {
		t.trust.learn(t.prompt)
	}
	return measured, t.err
}

func (t *team) begin(w *worker, j job, parts uint64, estimate float64, inOrder bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.gone.L = &t.mu
	t.job, t.cores = j, runtime.GOMAXPROCS(0)
	t.eager = t.trust.isEager()
	t.edges.Add(1)
	t.members, t.err, t.spare = 1, nil, t.spare[:0]
	t.size.Store(1)
	t.spun.Store(false)
	size := t.earned(estimate, parts)
	if inOrder {
		t.divide(parts, 1)
	} else {
		t.divide(parts, max(size, 1))
	}
	t.seat(w)
	t.enlarge(size)
	if int(t.size.Load()) < t.cores && t.alarmFor == 0 {
		t.setAlarm()
	}
}

// setAlarm is never undone, so that a series of short jobs shares the cost of one timer.
func (t *team) setAlarm() {
	t.alarmFor = t.edges.Load()
	if t.alarm == nil {
		t.alarm = time.AfterFunc(alarmTime, t.ring)
	} else {
		t.alarm.Reset(alarmTime)
	}
}

func (t *team) ring() {
	t.mu.Lock()
	defer t.mu.Unlock()
	setFor := t.alarmFor
	t.alarmFor = 0
	switch {
	case t.members == 0:
	case t.edges.Load() == setFor:
		t.enlarge(t.cores)
	default:
		t.setAlarm()
	}
}

// earned returns how many members some parts are worth, if each takes that many nanoseconds.
func (t *team) earned(partTime float64, parts uint64) int {
	left := float64(parts)
	members := partTime * left / float64(shareTime)
	if t.eager {
		members = max(members, min(partTime*left/float64(promptShareTime), 2))
	}
	return int(min(members, left, float64(t.cores)))
}

// enlarge raises the size of the team. The caller holds the lock.
func (t *team) enlarge(size int) {
	if more := size - int(t.size.Load()); more > 0 {
		if t.size.Swap(int32(size)) == 1 {
			t.called, t.prompt = now(), false
		}
		t.recruit(int(min(uint64(more), t.left())))
	}
}

// recruit starts n more members, or as many as there is room for.
func (t *team) recruit(n int) {
	room := max(leastResident, maxBlocksPerCore*t.cores) - t.members - t.wanted
	n = max(min(n, room), 0)
	if n == 0 {
		return
	}
	t.wanted += n
	for range n {
		go t.help()
	}
	// Go keeps the newest goroutine for its starter's processor, and another core sleeps before it takes that one.
	go func() {}()
	endStandby()
}

// help joins the current job, if that wants a member. The leader does not wait for a goroutine
// that starts too late, as other goroutines may keep it from a core for long.
func (t *team) help() {
	w := getWorker()
	defer spareWorkers.Put(w)
	t.mu.Lock()
	joins, edge := t.wanted > 0, t.edges.Load()
	if joins {
		t.wanted--
		t.members++
		t.seat(w)
		t.prompt = t.prompt || now()-t.called <= promptShareTime
	}
	t.mu.Unlock()
	if joins {
		t.work(w)
		t.linger(edge, graceTime)
	}
}

// linger keeps a member's core awake until the job that began at an edge has ended, and for some more time. The others
// are at their last chunks. A core that slept now would at once be woken for the leader, the waiter or the next job.
func (t *team) linger(edge uint64, more time.Duration) {
	if t.spun.Load() { // there may be many more members than cores
		return
	}
	hasEnded := func() bool { return t.edges.Load() != edge }
	ended := hasEnded() || spinUntil(now()+shareTime, hasEnded)
	if ended && more > 0 {
		spinUntil(now()+more, func() bool { return false })
	}
}

// work runs chunks until the member leaves, and returns the nanoseconds that a part took.
func (t *team) work(w *worker) float64 {
	w.team = t
	defer func() { w.team = nil }()
	var done uint64
	var busy time.Duration
	length, last := 1.0, now()
	turnEnds := last + turnTime
	for c, ok := t.claim(w, length); ok; c, ok = t.claim(w, length) {
		err := t.job.run(w, c.first, c.end)
		if (err != nil || w.spinning) && t.reconsider(w, err) {
			break
		}
		ended, parts := now(), c.end-c.first
		done, busy = done+parts, busy+ended-last
		partTime := float64(max(ended-last, 1)) / float64(parts)
		length = min(float64(chunkTime)/partTime, chunkGrowth*float64(parts))
		if ended-last >= tellingTime {
			t.reckon(partTime)
		}
		last = ended
		if ended > turnEnds {
			runtime.Gosched()
			last = now()
			// Beside goroutines that never yield, a turn is as long as theirs, or they would starve the job.
			turnEnds = last + max(turnTime, last-ended)
		}
	}
	return float64(busy) / float64(max(done, 1))
}

// reckon enlarges the team if the rest of the job has earned that.
func (t *team) reckon(partTime float64) {
	size := int(t.size.Load())
	if size == t.cores {
		return
	}
	if earned := t.earned(partTime, t.left()); earned > size {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.enlarge(earned)
	}
}

// claim returns a chunk of at most that length. If no part is left, the member has left the team.
func (t *team) claim(w *worker, length float64) (c chunk, ok bool) {
	if !t.spun.Load() {
		if c, ok = t.claimNew(w.share, length); ok {
			return c, true
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if c, ok = t.claimSpare(); !ok {
		c, ok = t.claimNew(0, 1)
	}
	if !ok {
		t.leave()
	}
	return c, ok
}

// claimSpare takes the earliest part that was given back, unless an earlier one has never been claimed.
// Blocks usually wait for earlier ones.
func (t *team) claimSpare() (chunk, bool) {
	if len(t.spare) == 0 || t.err != nil {
		return chunk{}, false
	}
	earliest := &t.spare[0]
	for i := range t.spare {
		if t.spare[i].first < earliest.first {
			earliest = &t.spare[i]
		}
	}
	for i := range t.shares {
		if s := &t.shares[i]; s.left() > 0 && s.end <= earliest.first {
			return chunk{}, false
		}
	}
	c := chunk{earliest.first, earliest.first + 1}
	earliest.first++
	if earliest.first == earliest.end {
		*earliest, t.spare = t.spare[len(t.spare)-1], t.spare[:len(t.spare)-1]
	}
	return c, true
}

func (t *team) leave() {
	t.members--
	if t.members == 0 {
		t.wanted = 0
		t.edges.Add(1)
		t.gone.Signal()
	}
}

// reconsider follows a chunk that failed or spun, and reports whether its member has left the team.
func (t *team) reconsider(w *worker, err error) (left bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if w.spinning {
		w.spinning = false
		t.spinning--
	}
	if err != nil {
		t.err = cmp.Or(t.err, err)
		for i := range t.shares {
			t.shares[i].next.Store(t.shares[i].end)
		}
	}
	left = err != nil || t.members-t.spinning > t.cores
	if left {
		t.leave()
	}
	return left
}

// spin is called again and again while a member's part waits for another part. The member gives
// back the rest of its chunk, which may hold that part. If all members wait, more parts must start.
func (t *team) spin(w *worker, rest chunk) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !w.spinning {
		w.spinning = true
		t.spinning++
		t.spun.Store(true)
	}
	if rest.first < rest.end {
		t.spare = append(t.spare, rest)
	}
	if t.spinning < t.members || t.wanted > 0 || t.err != nil {
		return
	}
	unstarted := t.left()
	for _, c := range t.spare {
		unstarted += c.end - c.first
	}
	t.recruit(int(min(uint64(t.members), unstarted)))
}

var epoch = hosttime.Now()

// now reads only the monotonic clock, which is half the cost of time.Now.
func now() time.Duration { return hosttime.Since(epoch) }
