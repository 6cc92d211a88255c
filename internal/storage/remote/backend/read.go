package backend

import (
	"context"
	"errors"
	"io"
)

var errTranscoded = Permanent(errors.New("the server decompresses it on the way, although Accept-Encoding allows gzip; remove the object's Content-Encoding"))

// ReadStored makes one attempt at an object's bytes as they are stored.
//
// Google Cloud Storage decompresses an object that has Content-Encoding: gzip,
// and then ignores ranges, unless the client accepts gzip. Other servers would
// take that as leave to compress, so it is accepted only where it is needed.
func ReadStored(ctx context.Context, s Store, key string, want Range) (*Response, error) {
	r, err := s.ReadRange(ctx, key, want)
	if err != nil || !r.Transcoded {
		return r, err
	}
	r.Body.Close()
	if want.AcceptsGzip {
		return nil, errTranscoded
	}
	want.AcceptsGzip = true
	return ReadStored(ctx, s, key, want)
}

// ReadStart is ReadStored for the start of an object that may be empty.
func ReadStart(ctx context.Context, s Store, key string, want Range) (*Response, error) {
	r, err := ReadStored(ctx, s, key, want)
	if Is(err, OutOfRange) {
		r, err = ReadStored(ctx, s, key, Range{Whole: true})
	}
	if err == nil && r.Start != 0 {
		r.Body.Close()
		return nil, ErrWrongRange
	}
	return r, err
}

// StatByReading is Stat for a store that has no better way than to read a byte.
func StatByReading(ctx context.Context, s Store, key string) (Version, error) {
	r, err := ReadStart(ctx, s, key, Range{N: 1})
	if err != nil {
		return Version{}, err
	}
	defer r.Body.Close()
	_, _ = io.CopyN(io.Discard, r.Body, 2) // to its end, which keeps the connection
	return r.Version, nil
}
