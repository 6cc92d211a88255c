package remote

import (
	"context"
	"errors"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/stream"
)

var errTranscoded = permanent{errors.New("the server decompresses it on the way, although Accept-Encoding allows gzip; remove the object's Content-Encoding")}

// getStored makes one attempt at an object's bytes as they are stored.
//
// Google Cloud Storage decompresses an object that has Content-Encoding: gzip,
// and then ignores ranges, unless the client accepts gzip. Other servers would
// take that as leave to compress, so it is accepted only where it is needed.
func getStored(ctx context.Context, at address, want request) (*response, error) {
	r, err := at.get(ctx, want)
	if err != nil || !r.transcoded {
		return r, err
	}
	r.body.Close()
	if want.acceptsGzip {
		return nil, errTranscoded
	}
	want.acceptsGzip = true
	return getStored(ctx, at, want)
}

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
