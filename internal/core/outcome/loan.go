package outcome

import "slices"

// loan is a command that has lent its native queue to a user's function.
type loan struct {
	native  uintptr
	command Ticket
	listed  []Use
}

var loans []*loan

// Lend makes t fail with the work that any stream submits to a native queue, until end.
// Listed is the memory that t was entered with.
func (t Ticket) Lend(native uintptr, listed []Use) (end func()) {
	l := &loan{native, t, listed}
	lock()
	defer mu.Unlock()
	loans = append(loans, l)
	return func() {
		lock()
		defer mu.Unlock()
		loans = slices.DeleteFunc(loans, func(other *loan) bool { return other == l })
	}
}

// lend makes t an input of the commands that have lent out the stream, and returns the uses
// that t may claim. Those commands hold the claims on the memory that they list, and later
// ones may have replaced them already, which t must not undo.
func (j *Journal) lend(t Ticket, uses []Use) []Use {
	for _, l := range loans {
		if l.native != j.native || !l.command.live() {
			continue
		}
		l.command.e.addInput(input{Ticket: t})
		uses = slices.DeleteFunc(slices.Clone(uses), l.claims)
	}
	return uses
}

// claims reports whether the command has claimed all the memory of a use.
func (l *loan) claims(use Use) bool {
	u := use.resolve()
	return slices.ContainsFunc(l.listed, func(listed Use) bool {
		own := listed.resolve()
		covers := own.Rows == nil && own.Start <= u.Start && u.End <= own.End || own.place(nil) == u.place(nil)
		return own.Access != Read && own.Contents == u.Contents && covers
	})
}
