package encode

import (
	"context"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Join is source.Concat for a file of very many parts. Every read asks for a
// file's traits, so they are gathered once.
func Join(name string, parts ...source.Source) source.Source {
	whole := source.Concat(name, parts...)
	return &joined{whole, source.TraitsOf(whole)}
}

type joined struct {
	source.Source
	traits source.Traits
}

func (j *joined) Traits() source.Traits { return j.traits }
func (j *joined) Prefetch(off, n int64) { source.Prefetch(j.Source, off, n) }

func (j *joined) Lend(ctx context.Context, loan *source.Loan, off, n int64) error {
	return loan.Borrow(ctx, j.Source, off, n)
}
