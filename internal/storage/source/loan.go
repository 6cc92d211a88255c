package source

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/scratch"
)

// A Lender is a source that can hand out bytes it already holds, with no copy.
type Lender interface {
	// Lend adds exactly n bytes from off to the loan, with Add, Fill or Borrow.
	// The range lies inside the source and is not empty.
	Lend(ctx context.Context, loan *Loan, off, n int64) error
}

// A Pin keeps lent bytes in place until it is released.
type Pin interface {
	// Check fails if the bytes may have changed since the source was opened.
	Check() error
	Release()
}

const (
	// maxSlices keeps a reply below the kernel's limit of 1,024 iovecs. Copied
	// pieces merge into one slice, so past it a loan grows by one more at most.
	maxSlices = 512
	// minSlice is the length below which a copy costs less than an iovec.
	minSlice = 256
	// maxPinnedFiles bounds the descriptors that one read keeps open.
	maxPinnedFiles = 48
	// A view of over maxPinned bytes gives back each piece of at least
	// minReturned as it copies it, and so never holds the range twice.
	maxPinned, minReturned = 4 << 20, 64 << 10
)

// A Loan gathers the bytes of one read as a list of slices: lent ones where a
// source has them, and copies where not. It serves one goroutine, which must
// run under fault.Guard, since lent bytes may be a mapping.
type Loan struct {
	slices  [][]byte
	pins    []Pin
	size    int             // of the whole read
	scratch []byte          // where copies go; its length is how much is used
	own     *scratch.Buffer // behind scratch, unless the caller gave that
	filling bool            // the last slice ends where scratch does
	// checkedAfterUse is set where Check follows the use of the bytes, so that
	// even a file that others may write to can lend its mapping.
	checkedAfterUse bool
	// joins is set where the pieces are bound to be copied into one slice.
	joins bool
	// changed is the failed check of a pin that has been released.
	changed error
}

var loans = sync.Pool{New: func() any { return new(Loan) }}

// NewLoan starts a read of size bytes. Copies go to scratch if that is long
// enough, and else to pooled memory. Once Check has passed, the bytes stay as
// they are until Release.
func NewLoan(size int, scratch []byte) *Loan {
	l := loans.Get().(*Loan)
	l.size = size
	if len(scratch) >= size {
		l.scratch = scratch[:0]
	}
	return l
}

// NewViewLoan is NewLoan for a caller that uses the bytes first and calls Check
// afterwards. That spares a copy where writers cannot be kept from a mapping.
func NewViewLoan(size int, scratch []byte) *Loan {
	l := NewLoan(size, scratch)
	l.checkedAfterUse = true
	return l
}

// Borrow adds n bytes of src from off. Running past the end is damage.
func (l *Loan) Borrow(ctx context.Context, src Source, off, n int64) error {
	if n == 0 {
		return nil
	}
	lender, ok := src.(Lender)
	if !ok {
		return ReadFull(ctx, src, l.Fill(int(n)), off)
	}
	if err := Settle(ctx, src); err != nil {
		return err
	}
	if err := CheckRange(src, off, n); err != nil {
		return err
	}
	return lender.Lend(ctx, l, off, n)
}

// Add adds lent bytes, and takes over pin, which is nil for bytes that the
// garbage collector keeps alive. Nobody may write to them until the release.
func (l *Loan) Add(b []byte, pin Pin) {
	if l.joins && len(b) < l.size {
		l.addCopy(b, pin)
		if last := len(l.pins) - 1; last >= 0 && len(b) >= minReturned {
			l.changed = cmp.Or(l.changed, l.pins[last].Check())
			l.pins[last].Release()
			l.pins[last], l.pins = nil, l.pins[:last]
		}
		return
	}
	if len(l.slices) >= maxSlices || len(b) < minSlice && len(b) < l.size {
		l.addCopy(b, pin)
		return
	}
	l.keep(pin)
	l.slices = append(l.slices, b)
	l.filling = false
}

// addCopy is Add for bytes that may change. Check then tells whether they had.
func (l *Loan) addCopy(b []byte, pin Pin) {
	l.keep(pin)
	copy(l.Fill(len(b)), b)
}

func (l *Loan) keep(pin Pin) {
	if pin == nil {
		return
	}
	if l.holds(pin) {
		pin.Release()
	} else {
		l.pins = append(l.pins, pin)
	}
}

// holds looks at the last pin and the first few. Pieces of a few files often
// take turns, and each pin of a file costs a system call to check.
func (l *Loan) holds(pin Pin) bool {
	n := len(l.pins)
	return n > 0 && (l.pins[n-1] == pin || slices.Contains(l.pins[:min(n, maxPinnedFiles)], pin))
}

// Fill adds n bytes of scratch memory, for the caller to overwrite entirely.
func (l *Loan) Fill(n int) []byte {
	if l.scratch == nil {
		l.own = scratch.New(l.size)
		l.scratch = l.own.Bytes[:0]
	}
	used := len(l.scratch)
	l.scratch = l.scratch[:used+n]
	if l.filling {
		last := &l.slices[len(l.slices)-1]
		*last = (*last)[:len(*last)+n]
	} else {
		l.slices = append(l.slices, l.scratch[used:])
		l.filling = true
	}
	return l.scratch[used : used+n : used+n]
}

// Slices returns the bytes gathered so far. They are valid until Release.
func (l *Loan) Slices() [][]byte { return l.slices }

// Whole calls use with the bytes of a finished read as one slice, which costs
// a copy if they lie in several.
func (l *Loan) Whole(use func(b []byte) error) error {
	if len(l.slices) == 1 {
		return use(l.slices[0][:l.size:l.size])
	}
	joined := NewLoan(l.size, nil)
	defer joined.Release()
	b := joined.Fill(l.size)
	gather(b, l.slices)
	return use(b)
}

// Check fails if a source changed. Call it as late as possible: what was
// copied or decoded from the loan before a check that passes is exact.
func (l *Loan) Check() error {
	for _, pin := range l.pins {
		if err := pin.Check(); err != nil {
			return err
		}
	}
	return l.changed
}

// Release returns what was lent and ends the loan.
func (l *Loan) Release() {
	for _, pin := range l.pins {
		pin.Release()
	}
	if l.own != nil {
		l.own.Release()
	}
	clear(l.pins)
	clear(l.slices)
	*l = Loan{slices: l.slices[:0], pins: l.pins[:0]}
	loans.Put(l)
}

// settle runs work under a guard and then checks the sources. A change of
// source explains any other failure, so it is reported first.
func (l *Loan) settle(work func() error) error {
	defer l.Release()
	err := fault.Guard(work)
	if changed := l.Check(); changed != nil {
		return changed
	}
	return err
}

// View calls use with n bytes of src from off, straight from the mapping where
// there is one. use must not write to them or keep them. View checks the range
// before it allocates, and afterwards that the source did not change.
func View(ctx context.Context, src Source, off, n int64, use func(b []byte) error) error {
	return ViewParts(ctx, src, off, n, max(n, 1), use)
}

// ViewParts is View for bytes that need not lie together, such as frames with
// headers between them. It calls use with each part, a multiple of unit bytes.
func ViewParts(ctx context.Context, src Source, off, n, unit int64, use func(b []byte) error) error {
	if err := Settle(ctx, src); err != nil {
		return err
	}
	if err := CheckRange(src, off, n); err != nil {
		return err
	}
	loan := NewViewLoan(int(n), nil)
	loan.joins = n > maxPinned && unit >= n
	return loan.settle(func() error {
		if err := loan.Borrow(ctx, src, off, n); err != nil {
			return err
		}
		if len(loan.slices) < 2 || slices.ContainsFunc(loan.slices, func(b []byte) bool { return int64(len(b))%unit != 0 }) {
			return loan.Whole(use)
		}
		for _, part := range loan.slices {
			if err := use(slices.Clip(part)); err != nil {
				return err
			}
		}
		return nil
	})
}

// ReadLent implements ReadAt for a source whose bytes come from its Lend.
func ReadLent(ctx context.Context, src interface {
	Source
	Lender
}, p []byte, off int64,
) (int, error) {
	return ReadVia(p, off, src.Size(), func(p []byte, off int64) error {
		loan := NewViewLoan(len(p), p)
		loan.joins = len(p) > maxPinned
		return loan.settle(func() error {
			if err := src.Lend(ctx, loan, off, int64(len(p))); err != nil {
				return err
			}
			gather(p, loan.slices)
			return nil
		})
	})
}

// gather lays slices end to end in dst. It goes backwards because copied
// slices may lie packed at the start of dst itself.
func gather(dst []byte, slices [][]byte) {
	for i := len(slices) - 1; i >= 0; i-- {
		s := slices[i]
		at := len(dst) - len(s)
		if len(s) > 0 && &dst[at] != &s[0] {
			copy(dst[at:], s)
		}
		dst = dst[:at]
	}
}
