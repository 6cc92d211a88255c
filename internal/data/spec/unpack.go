package spec

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zlib"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/protobuf"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Unpacked is an array in C order.
type Unpacked struct {
	Type  dtype.Type
	Shape []int64
	Data  source.Source
}

// Unpack reads one bytes value as numbers, for a rule that Unpacks. Numbers
// that are stored as they are stay in data; others may take up to limit bytes.
func (r *Rule) Unpack(ctx context.Context, data source.Source, limit int64) (u Unpacked, err error) {
	if r.Inflate {
		if data, err = inflate(ctx, data, limit); err != nil {
			return u, err
		}
	}
	if r.Tensor {
		err = source.View(ctx, data, 0, data.Size(), func(message []byte) (err error) {
			u, err = parseTensor(data, message, limit)
			return err
		})
		if errors.Is(err, protobuf.ErrMalformed) {
			err = errors.New("its bytes are not a TensorProto")
		}
		return u, err
	}
	if data.Size()%int64(r.Raw.Size) != 0 {
		return u, fmt.Errorf("%d bytes are not a whole number of %s items", data.Size(), r.Raw)
	}
	return Unpacked{*r.Raw, []int64{data.Size() / int64(r.Raw.Size)}, data}, nil
}

func inflate(ctx context.Context, data source.Source, limit int64) (source.Source, error) {
	reader, err := zlib.NewReader(source.NewReader(ctx, data))
	if err != nil {
		return nil, fmt.Errorf("it does not inflate: %w", err)
	}
	plain, err := io.ReadAll(io.LimitReader(reader, limit+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("it does not inflate: %w", err)
	case int64(len(plain)) > limit:
		return nil, tooLarge(limit)
	}
	return source.Bytes(data.Name(), plain), nil
}

func tooLarge(limit int64) error { return fmt.Errorf("it expands past the limit of %d bytes", limit) }
