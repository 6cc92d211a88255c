package members

import (
	"context"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// InPlace returns the content of a member that lies at Entry.Offset as it is.
func (f File) InPlace() source.Source {
	return &inPlace{f, source.Until(f.Index.Source, f.Entry().Offset+f.Size())}
}

type inPlace struct {
	File
	archive source.Source // told where the member ends
}

func (m *inPlace) Until(end int64) source.Source {
	if _, ok := m.archive.(source.Bounder); !ok {
		return m
	}
	return &inPlace{m.File, source.Until(m.archive, m.Entry().Offset+end)}
}

func (m *inPlace) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadVia(p, off, m.Size(), func(p []byte, off int64) error {
		return source.ReadFull(ctx, m.archive, p, m.Entry().Offset+off)
	})
}

func (m *inPlace) Lend(ctx context.Context, loan *source.Loan, off, n int64) error {
	return loan.Borrow(ctx, m.archive, m.Entry().Offset+off, n)
}

func (m *inPlace) Range() (source.Source, int64) { return m.Index.Source, m.Entry().Offset }

func (m *inPlace) Prefetch(off, n int64) {
	if n = min(n, m.Size()-off); n > 0 {
		source.Prefetch(m.Index.Source, m.Entry().Offset+off, n)
	}
}
