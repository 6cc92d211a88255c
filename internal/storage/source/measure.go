package source

import (
	"context"
	"errors"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// A Measurer is a source whose size may cost a pass over it. See Traits.Sequential.
type Measurer interface {
	// Measure makes that pass, after which Size costs nothing. It returns the damage
	// that ended the pass early, or a failure after which it may be called again.
	Measure(ctx context.Context) error
}

// Measure is Size with a way to fail and to be cancelled. It fails for a damaged stream.
func Measure(ctx context.Context, src Source) (int64, error) {
	if m, ok := src.(Measurer); ok {
		if err := m.Measure(ctx); err != nil {
			return 0, err
		}
	}
	return src.Size(), nil
}

// Settle is Measure for a caller that goes on to use what is whole of a damaged
// stream, and meets the damage when it reads that far.
func Settle(ctx context.Context, src Source) error {
	m, ok := src.(Measurer)
	if !ok {
		return nil
	}
	err := m.Measure(ctx)
	if err != nil && !fault.IsTransient(err) && (errors.Is(err, fault.ErrDamaged) || errors.Is(err, fault.ErrUnsupported)) {
		return nil
	}
	return err
}
