package encode

import (
	"context"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// generated is a run of pieces that are written each time they are read. All
// but the last have one length.
type generated struct {
	name            string
	size, pieceSize int64
	// piece appends piece i to dst.
	piece func(ctx context.Context, dst []byte, i int64) ([]byte, error)
}

func (g generated) Name() string { return g.name }
func (g generated) Size() int64  { return g.size }

func (g generated) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadVia(p, off, g.size, func(p []byte, off int64) error {
		for i, skip := off/g.pieceSize, off%g.pieceSize; len(p) > 0; i, skip = i+1, 0 {
			// A piece that fits is written in place.
			piece, err := g.piece(ctx, p[:0:len(p)], i)
			if err != nil {
				return err
			}
			p = p[copy(p, piece[skip:]):]
		}
		return nil
	})
}
