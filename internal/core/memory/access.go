package memory

import (
	"reflect"

	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/outcome"
)

// Access is what a command does with a range of memory.
type Access = outcome.Access

// The kinds of access.
const (
	ReadWrite = outcome.ReadWrite
	Read      = outcome.Read
	Overwrite = outcome.Overwrite
)

// Use is a range of memory and what a command does with it.
type Use struct {
	Region
	Access Access
	Rows   *outcome.Rows // nil unless the command leaves gaps alone
}

// Claim returns u as package outcome takes it. For a view that is out of range, that is
// the memory that it was meant to cover. The use must have a lifetime.
func (u *Use) Claim() outcome.Use {
	area := outcome.Area{Start: u.Address, End: u.Address + uint64(u.Size), Rows: u.Rows}
	if bad, ok := u.Err.(*viewError); ok { //nolint:errorlint // a region has it as it is
		area = bad.meant
	}
	return outcome.Use{Contents: u.Lifetime.Contents(), Area: area, Access: u.Access}
}

// AppendClaims appends the [Use.Claim] of each use that has a lifetime.
func AppendClaims(claims []outcome.Use, uses ...Use) []outcome.Use {
	for i := range uses {
		if uses[i].Lifetime != nil {
			claims = append(claims, uses[i].Claim())
		}
	}
	return claims
}

// SkipZeroing gives up the zeroing of an allocation that u overwrites, and reports whether
// it did. If the work fails, the zeroing must be restored.
func (u *Use) SkipZeroing() bool {
	return u.Access == Overwrite && u.Rows == nil && u.Err == nil && u.Lifetime.Zeroing().Skip(u.Address, u.Address+uint64(u.Size))
}

// CheckedRead calls read, which waits for the work that has written the memory of u, and
// returns the failure of that work. The journal is that of the reading stream, or nil.
func (u *Use) CheckedRead(journal *outcome.Journal, read func() error) error {
	if !u.Lifetime.Contents().Tracked() {
		return read()
	}
	id := outcome.NewID()
	ticket, _ := outcome.Enter(id, []outcome.Use{u.Claim()})
	err := read()
	cause, _ := ticket.Settle(true)
	if err != nil || cause == nil {
		return err
	}
	journal.Examine(cause, id)
	return failure.Newf(failure.ErrDependency, "%v holds no result: %w", u.Lifetime, cause.Err)
}

// FailureOf returns the failure of memory that the host reads in place.
func FailureOf(s Span) error {
	use := Use{Region: RegionOf(s), Access: Read}
	if use.Err != nil {
		return use.Err
	}
	return use.CheckedRead(nil, func() error { return nil })
}

// ClearFailure makes the memory of s count as right, whatever the work so far does.
func ClearFailure(s Span) error {
	d := Declare(s, Overwrite)
	switch {
	case d.Err != nil:
		return d.Err
	case d.Lifetime.Closed():
		return d.Lifetime.ErrClosed()
	}
	outcome.Clear(d.Claim())
	return nil
}

// Declared is a [Span] whose access its user has declared.
type Declared struct {
	Use
	element reflect.Type
	opaque  bool
}

// Declare returns s with an access. It does not make s escape.
func Declare(s Span, access Access) (d Declared) {
	d.Region, d.opaque = orderedBy(s)
	d.Access = access
	if hidden := hide(s); hidden != nil {
		d.element, d.Rows = hidden.elementType(), hidden.gaps()
	}
	return d
}

func (d *Declared) region() *Region {
	if d.opaque {
		return &noAddress
	}
	return &d.Region
}

func (d *Declared) madeUp() *Region           { return &d.Region }
func (d *Declared) gaps() *outcome.Rows       { return d.Rows }
func (d *Declared) elementType() reflect.Type { return d.element }

// UseOf returns the region of s, which may be nil, and its declared access.
func UseOf(s Span) Use {
	if d, ok := s.(*Declared); ok && d != nil {
		return d.Use
	}
	r, _ := orderedBy(s)
	return Use{Region: r}
}
