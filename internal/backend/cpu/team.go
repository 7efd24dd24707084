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
	// These are fixed while a job has members.
	job   job
	parts uint64
	cores int

	size   atomic.Int32 // the members that the job's length has earned, up to cores
	spun   atomic.Bool  // a part has waited for another, so chunks are single parts
	_      [64]byte     // members write next all the time, and only read the fields above
	next   atomic.Uint64
	_      [64]byte
	mu     sync.Mutex
	gone   sync.Cond // the last member has left
	err    error
	jobs   uint64  // counts them
	spare  []chunk // what spinning members have given back
	wanted int     // the members that are on their way
	// A member spins from its part's first call of [team.spin] to the end of that part.
	members, spinning int

	alarm    *time.Timer
	alarmFor uint64 // the job that was running when the alarm was set, or 0 if it is not set
}

// do returns when all the parts of a job are done, or it has failed. Given the nanoseconds that a
// part is expected to take, or 0, it returns those that the leader's parts took.
func (t *team) do(j job, parts uint64, estimate float64) (measured float64, err error) {
	w := getWorker()
	defer spareWorkers.Put(w)
	if parts == 1 {
		return 0, j.run(w, 0, 1)
	}
	t.begin(j, parts, estimate)
	measured = t.work(w)

	t.mu.Lock()
	defer t.mu.Unlock()
	for t.members > 0 {
		t.gone.Wait()
	}
	t.job = nil
	return measured, t.err
}

func (t *team) begin(j job, parts uint64, estimate float64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.gone.L = &t.mu
	t.job, t.parts, t.cores = j, parts, runtime.GOMAXPROCS(0)
	t.jobs++
	t.members, t.err, t.spare = 1, nil, t.spare[:0]
	t.size.Store(1)
	t.spun.Store(false)
	t.next.Store(0)
	t.enlarge(t.earned(estimate))
	if int(t.size.Load()) < t.cores && t.alarmFor == 0 {
		t.setAlarm()
	}
}

// setAlarm is never undone, so that a series of short jobs shares the cost of one timer.
func (t *team) setAlarm() {
	t.alarmFor = t.jobs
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
	case t.jobs == setFor:
		t.enlarge(t.cores)
	default:
		t.setAlarm()
	}
}

// left returns how many parts have never been claimed.
func (t *team) left() uint64 { return t.parts - min(t.next.Load(), t.parts) }

// earned returns how many members the rest of the job is worth, if each part takes that many nanoseconds.
func (t *team) earned(partTime float64) int {
	left := float64(t.left())
	return int(min(partTime*left/float64(shareTime), left, float64(t.cores)))
}

// enlarge raises the size of the team. The caller holds the lock.
func (t *team) enlarge(size int) {
	if more := size - int(t.size.Load()); more > 0 {
		t.size.Store(int32(size))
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
	t.mu.Lock()
	joins := t.wanted > 0
	if joins {
		t.wanted--
		t.members++
	}
	t.mu.Unlock()
	if joins {
		w := getWorker()
		defer spareWorkers.Put(w)
		t.work(w)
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
	for c, ok := t.claim(length); ok; c, ok = t.claim(length) {
		err := t.job.run(w, c.first, c.end)
		if (err != nil || w.spinning) && t.reconsider(w, err) {
			break
		}
		ended, parts := now(), c.end-c.first
		done, busy = done+parts, busy+ended-last
		partTime := float64(max(ended-last, 1)) / float64(parts)
		length = min(float64(chunkTime)/partTime, chunkGrowth*float64(parts))
		if size := t.earned(partTime); size > int(t.size.Load()) && ended-last >= tellingTime {
			t.mu.Lock()
			t.enlarge(size)
			t.mu.Unlock()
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

// claim returns a chunk of at most that length. If no part is left, the member has left the team.
func (t *team) claim(length float64) (c chunk, ok bool) {
	if !t.spun.Load() {
		if size := uint64(t.size.Load()); size > 1 { // chunks shrink towards the end, so that the members finish together
			length = min(length, float64(t.left()/(2*size)))
		}
		if c, ok = t.claimNew(uint64(max(length, 1))); ok {
			return c, true
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if c, ok = t.claimSpare(); !ok {
		c, ok = t.claimNew(1)
	}
	if !ok {
		t.leave()
	}
	return c, ok
}

func (t *team) claimNew(n uint64) (chunk, bool) {
	end := t.next.Add(n)
	return chunk{end - n, min(end, t.parts)}, end-n < t.parts
}

// claimSpare takes the earliest part that was given back, as blocks usually wait for earlier ones.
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
		t.next.Store(t.parts)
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
