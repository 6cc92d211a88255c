package remote

import (
	"context"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/stream"
)

// contentEncodings are those of HTTP's registry. Zero is one that is not read.
// Uploaders also write such things as "UTF-8" there, which change nothing.
var contentEncodings = map[string]stream.Codec{
	"gzip": stream.Gzip, "x-gzip": stream.Gzip, "deflate": stream.Zlib, "zstd": stream.Zstd,
	"br": 0, "compress": 0, "x-compress": 0,
}

// decoded returns the object with its Content-Encoding undone. A name such as
// a.tar.gz keeps it, as the server then merely describes the file.
func (o *object) decoded(ctx context.Context) (source.Source, error) {
	codec, encoded := contentEncodings[o.version.Encoding]
	if !encoded || o.Size() == 0 {
		return o, nil
	}
	if named, _, ok := stream.ByExtension(o.at.base()); ok && named == codec {
		return o, nil
	}
	if codec == 0 {
		return nil, source.Unsupportedf(o, "the server sends it with Content-Encoding: %s, which arrayfs cannot undo; download it with curl --compressed", o.version.Encoding)
	}
	return o.content.Get(ctx, func(ctx context.Context) (source.Source, error) {
		content, err := o.client.streams.Open(o, codec, -1)
		if err != nil {
			return nil, err
		}
		if _, err := source.Measure(ctx, content); fault.IsTransient(err) {
			return nil, err
		} else if err != nil {
			return nil, source.Unsupportedf(o, "cannot undo its Content-Encoding: %s: %v", o.version.Encoding, err)
		}
		return content, nil
	})
}
