package outcome

import (
	"slices"

	"github.com/gustgpu/gust/internal/core/program"
)

// tentative has the latest Go kernels of one stream, for as long as nothing else has needed the lock.
// None of them uses memory that other work may have failed to write. Such a launch gets an entry
// only if somebody looks before it has succeeded, which in a long run of launches nobody does.
var tentative struct {
	journal  *Journal
	launches []tentativeLaunch
	uses     []Use // of all the launches, in order
	entering bool
}

type tentativeLaunch struct {
	id, seq uint64
	report  *program.Report
	uses    int
}

// maxSpareReports bounds the reports that a stream keeps for its later launches.
const maxSpareReports = 1024

// lock takes the lock, and gives the tentative launches their entries.
func lock() {
	mu.Lock()
	if len(tentative.launches) > 0 {
		enterTentative()
	}
}

func enterTentative() {
	t := &tentative
	t.entering = true
	uses := t.uses
	for _, l := range t.launches {
		t.journal.enter(l.id, l.seq, uses[:l.uses], l.report)
		uses = uses[l.uses:]
	}
	t.entering = false
	forgetTentative(len(t.launches), len(t.uses))
}

// forgetTentative removes the first launches, and their uses.
func forgetTentative(launches, uses int) {
	t := &tentative
	t.launches, t.uses = slices.Delete(t.launches, 0, launches), slices.Delete(t.uses, 0, uses)
	if len(t.launches) == 0 {
		t.journal = nil
	}
}

// SpareReport returns an empty report without a log for the submission in progress, or nil.
func (j *Journal) SpareReport() *program.Report {
	report := j.nextReport
	j.nextReport = nil
	return report
}

// EnterLaunch is [Journal.Enter] for a Go kernel that does not print.
func (j *Journal) EnterLaunch(seq uint64, uses []Use, report *program.Report) {
	t := &tentative
	mu.Lock()
	independent := len(loans) == 0 && (t.journal == j || t.journal == nil)
	for i := 0; i < len(uses) && independent; i++ {
		c := uses[i].Contents
		independent = !c.writer.live() && c.parts == nil && !c.onHost && c.backing == nil
	}
	if !independent {
		mu.Unlock()
		j.Enter(seq, uses, report)
		return
	}
	for i := range uses {
		if uses[i].Access != Read {
			uses[i].Contents.track() // those who ask do not take the lock
		}
		t.uses = append(t.uses, uses[i])
	}
	t.launches = append(t.launches, tentativeLaunch{NewID(), seq, report, len(uses)})
	if t.journal == nil {
		t.journal = j
		j.open.Store(true)
	}
	if last := len(j.spareReports) - 1; last >= 0 && j.nextReport == nil {
		j.nextReport, j.spareReports = j.spareReports[last], j.spareReports[:last]
	}
	mu.Unlock()
	j.keepUp()
}

// settleTentative forgets the tentative launches of j that have succeeded, and reports whether that
// settles all its work through seq. The caller holds mu.
func (j *Journal) settleTentative(seq uint64) bool {
	t := &tentative
	if t.journal != j || j.head != nil || len(j.guests) > 0 {
		return false
	}
	launches, uses, settled := 0, 0, true
	for _, l := range t.launches {
		if l.seq > seq {
			break
		}
		if l.report.Fault() != nil {
			settled = false
			break
		}
		if len(j.spareReports) < maxSpareReports {
			j.spareReports = append(j.spareReports, l.report)
		} else {
			l.report.Release()
		}
		launches, uses = launches+1, uses+l.uses
	}
	forgetTentative(launches, uses)
	j.open.Store(len(t.launches) > 0)
	return settled
}

// releaseReports follows the stream's last submission. The caller holds mu.
func (j *Journal) releaseReports() {
	if j.nextReport != nil {
		j.nextReport.Release()
	}
	for _, report := range j.spareReports {
		report.Release()
	}
	j.nextReport, j.spareReports = nil, nil
}
