package outcome

// A driver's launch evicts this package from the instruction cache, so linking one entry to its
// inputs costs several times what it does in a batch. Launches therefore leave their uses in a
// backlog, which whoever next takes the lock works off first. Nothing under the lock can tell.
var backlog struct {
	entries  []postponed
	uses     []Use
	draining bool
}

// postponed is an entry whose uses are those of the backlog up to end.
type postponed struct {
	e   *entry
	end int
}

const maxBacklog = 64

// epoch changes whenever an entry fails.
var epoch uint64 = 1

// lock takes the lock, and brings the entries and the contents up to date.
func lock() {
	mu.Lock()
	if len(backlog.entries) > 0 {
		drain()
	}
}

func drain() {
	backlog.draining = true
	start := 0
	for _, p := range backlog.entries {
		uses := backlog.uses[start:p.end]
		p.e.read(uses)
		write(p.e.ticket(), uses)
		start = p.end
	}
	clear(backlog.entries)
	clear(backlog.uses)
	backlog.entries, backlog.uses, backlog.draining = backlog.entries[:0], backlog.uses[:0], false
}

// canPostpone reports whether some uses are of plain device memory, which is known not to have
// failed, and there is room for them. The caller holds mu.
func canPostpone(uses []Use) bool {
	for i := range uses {
		if uses[i].Contents.sound != epoch {
			return false
		}
	}
	return len(backlog.entries) < maxBacklog && len(loans) == 0
}

func postpone(e *entry, uses []Use) {
	for i := range uses {
		u := &uses[i]
		if u.Access != Read {
			u.Contents.track() // those who ask do not take the lock
		}
		backlog.uses = append(backlog.uses, *u)
	}
	backlog.entries = append(backlog.entries, postponed{e, len(backlog.uses)})
}

// noteSound lets later uses of the same memory be postponed, where nothing in it has failed.
func noteSound(uses []Use) {
	for i := range uses {
		c := uses[i].Contents
		if !c.onHost && c.backing == nil && c.parts == nil && (!c.writer.live() || c.writer.e.cause == nil) {
			c.sound = epoch
		}
	}
}
