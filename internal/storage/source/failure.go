package source

import (
	"sync/atomic"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// A Failure is one transient failure of a source or a directory.
type Failure struct{ Err error }

// LastFailure keeps the latest Failure, for Traits. Its zero value has none.
type LastFailure struct{ atomic.Pointer[Failure] }

// Note keeps err if it is transient, and returns it.
func (l *LastFailure) Note(err error) error {
	if err != nil && fault.IsTransient(err) {
		l.Store(&Failure{err})
	}
	return err
}

// Undisturbed runs work that describes a place, whose Dir may be nil. If the place
// fails meanwhile, it returns that failure whatever work made of it. So a parser
// that overlooks an error cannot turn it into a warning, a guess or damage.
func Undisturbed(p Place, work func() error) error {
	failures := func() (last [2]*Failure) {
		if dir, ok := p.Dir.(Described); ok {
			last[0] = dir.Traits().Failure
		}
		last[1] = TraitsOf(p.File).Failure
		return last
	}
	before := failures()
	err := work()
	for i, after := range failures() {
		if after != nil && after != before[i] && !fault.IsTransient(err) {
			return after.Err
		}
	}
	return err
}
