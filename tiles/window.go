package tiles

import (
	"context"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	// maxWindow bounds how much of a source is looked at in one piece.
	maxWindow = 2 << 20
	// maxBatch is how many windows of a stored source share one check that it
	// has not changed, which is a system call. Those of a decoded source share
	// none, since each may pin a block.
	maxBatch = 256
	// Gaps between runs are read along with them up to these lengths, which
	// cost about as much as another call does.
	storedGap, decodedGap = 4096, 256
)

// eachWindow cuts a piece of a source into parts that are dense enough to be
// read whole, gaps included. It changes dims meanwhile.
func eachWindow(at, offset int64, dims []dim, gap int64, visit func(at, offset, low, high int64) error) error {
	runs, widest := int64(1), -1
	for i, d := range dims[:len(dims)-1] {
		if runs *= d.n; d.n > 1 && (widest < 0 || abs(d.src) > abs(dims[widest].src)) {
			widest = i
		}
	}
	low, high := span(offset, dims)
	if runs == 1 || high-low <= min(maxWindow, runs*(dims[len(dims)-1].n+gap)) {
		return visit(at, offset, low, high)
	}
	d := &dims[widest]
	n, half := d.n, d.n/2
	d.n = half
	err := eachWindow(at, offset, dims, gap, visit)
	if d.n = n - half; err == nil {
		err = eachWindow(at+half*d.dst, offset+half*d.src, dims, gap, visit)
	}
	d.n = n
	return err
}

// copySource copies a piece from offset in src, one of the store's sources, to dst[0].
func (s *store) copySource(ctx context.Context, dst []byte, src source.Source, offset int64, dims []dim) error {
	gap, batch := int64(storedGap), maxBatch
	if s.traits.Decoded != "" {
		gap, batch = decodedGap, 1
	}
	if copyWindows(ctx, dst, src, offset, dims, gap, batch) == nil {
		return nil
	}
	// The damage may lie in a gap, and then it is not this read's.
	return copyWindows(ctx, dst, src, offset, dims, -maxWindow, batch)
}

func copyWindows(ctx context.Context, dst []byte, src source.Source, offset int64, dims []dim, gap int64, batch int) error {
	b := borrower{src: src, batch: batch}
	defer b.release()
	err := eachWindow(0, offset, dims, gap, func(at, offset, low, high int64) error {
		window, err := b.borrow(ctx, low, high-low)
		if err == nil {
			copyDims(dst[at:], window, offset-low, dims)
		}
		return err
	})
	if err != nil {
		return err
	}
	return b.check()
}

// A borrower is source.View for many windows, with one loan for each batch.
type borrower struct {
	src   source.Source
	batch int

	loan    *source.Loan
	windows int   // that the loan may still take
	room    int64 // the same in bytes
	joined  *source.Loan
}

// borrow returns n bytes from off, which are valid until the next call.
func (b *borrower) borrow(ctx context.Context, off, n int64) ([]byte, error) {
	if b.windows == 0 || n > b.room {
		if err := b.check(); err != nil {
			return nil, err
		}
		b.release()
		b.windows, b.room = b.batch, max(n, maxWindow)
		b.loan = source.NewViewLoan(int(b.room), nil)
	}
	b.windows, b.room = b.windows-1, b.room-n
	if err := b.loan.Borrow(ctx, b.src, off, n); err != nil {
		return nil, err
	}
	parts := b.loan.Slices()
	if last := parts[len(parts)-1]; int64(len(last)) >= n {
		return last[int64(len(last))-n:], nil
	}
	b.joined, b.windows = source.NewLoan(int(n), nil), 0
	window := b.joined.Fill(int(n))
	for i := len(parts) - 1; n > 0; i-- {
		size := min(n, int64(len(parts[i])))
		n -= size
		copy(window[n:], parts[i][int64(len(parts[i]))-size:])
	}
	return window, nil
}

func (b *borrower) check() error {
	if b.loan == nil {
		return nil
	}
	return b.loan.Check()
}

func (b *borrower) release() {
	for _, loan := range [...]*source.Loan{b.loan, b.joined} {
		if loan != nil {
			loan.Release()
		}
	}
	b.loan, b.joined = nil, nil
}
