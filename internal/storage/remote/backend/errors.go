package backend

import (
	"errors"
	"time"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// A Kind is what a server's answer means for its client.
type Kind int

// The kinds of Error.
const (
	Refused    Kind = iota // for any other lasting reason
	Absent                 // the object does not exist
	NoStore                // its bucket, repository or revision does not
	Denied                 // the credentials are wrong or missing
	Changed                // the object is not the version that was asked for
	Unchanged              // it still has the ETag of Range.Unless
	OutOfRange             // the range begins past its end
	Busy                   // another attempt may succeed, after RetryAfter if that is set
	Limited                // a quota is spent, and is renewed after RetryAfter
)

// An Error is a server's answer with no content. Any other error of a store is
// taken for the network's, and retried, unless it is Permanent.
type Error struct {
	Kind Kind
	// Text gives the cause and what to do. It holds no secret, and does not name the object.
	Text       string
	RetryAfter time.Duration
	Date       time.Time // by the server's clock, or zero
}

func (e *Error) Error() string { return e.Text }

// Is reports whether err is an Error of a kind.
func Is(err error, kind Kind) bool {
	answer, ok := errors.AsType[*Error](err)
	return ok && answer.Kind == kind
}

// IsAnswer reports whether err is an Error.
func IsAnswer(err error) bool {
	_, ok := errors.AsType[*Error](err)
	return ok
}

type permanent struct{ error }

func (e permanent) Unwrap() error { return e.error }

// Permanent marks an error as not worth another attempt.
func Permanent(err error) error { return permanent{err} }

// IsPermanent reports whether err is made from one that Permanent marked.
func IsPermanent(err error) bool {
	_, ok := errors.AsType[permanent](err)
	return ok
}

var (
	// ErrDirectory says that a key which was asked for as a file is a directory.
	ErrDirectory = Permanent(fault.Missingf("it is a directory"))
	// ErrWrongRange says that an answer begins after the range does.
	ErrWrongRange = Permanent(errors.New("the server answered with another range than was asked for"))
)
