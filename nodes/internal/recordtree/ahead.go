package recordtree

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/arrayfs/arrayfs/internal/resources/readahead"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A reader in order has at most this many records, and bytes of them, parsed ahead of it.
const (
	aheadRecords = 128
	aheadBytes   = 8 << 20
)

// ahead checks and parses records on other cores while the kernel serves the
// reader of those before them (the benchmark record_images).
type ahead struct {
	readers readahead.Tracker // it counts records, not bytes
	workers errgroup.Group
}

// parseAhead notes that a reader is at record i, which is s.
func (t *tree) parseAhead(ctx context.Context, i int64, s *sample) {
	// Remote and compressed sources read ahead by themselves.
	if traits := source.TraitsOf(s.part.Source); s.Stored == nil || traits.Remote || traits.Decoded != "" {
		return
	}
	policy := readahead.Policy{Gap: 1, After: 4, Max: min(aheadRecords, aheadBytes/max(s.Stored.Size(), 1))}
	next := t.ahead.readers.Observe(policy, i, 1, 0).Ahead
	from, to := next.From, next.To
	if from == to {
		return
	}
	t.ahead.workers.TryGo(func() error {
		for i := from; i < min(to, t.count()); i++ {
			if _, err := t.parse(ctx, i); err != nil {
				break // It fails again when it is read, and is reported then.
			}
		}
		return nil
	})
}
