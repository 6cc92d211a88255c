package remote

import (
	"context"
	"fmt"
	"io"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Probe implements source.Prober.
func (o *object) Probe(ctx context.Context, p []byte, off int64) error {
	end := off + int64(len(p))
	if o.version.NoRanges || o.blocks.Has(off/blockSize) {
		return source.ReadFull(ctx, o, p, off)
	}
	return o.client.retry(ctx, o.at, func(a *attempt) error {
		body, err := o.openAt(a, off, end)
		if err != nil {
			return err
		}
		defer body.Close()
		if _, err := io.ReadFull(a.watch(body), p); err != nil {
			return fmt.Errorf("offset %d: the answer broke off: %w", off, err)
		}
		return nil
	})
}
