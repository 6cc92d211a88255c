package encode

import (
	"context"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Generated is a run of pieces that are written each time they are read. All
// but the last have one length. piece appends piece i to dst.
func Generated(name string, size, pieceSize int64, piece func(ctx context.Context, dst []byte, i int64) ([]byte, error)) source.Source {
	return generated{name, size, pieceSize, piece}
}

type generated struct {
	name            string
	size, pieceSize int64
	piece           func(ctx context.Context, dst []byte, i int64) ([]byte, error)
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
