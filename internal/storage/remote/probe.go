package remote

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/arrayfs/arrayfs/internal/storage/blocks"
)

// maxSavedVersion bounds the JSON of a version in the disk cache.
const maxSavedVersion = 1024

// probe asks for an object's version, and if soon is set for its first block.
func (s *client) probe(ctx context.Context, at address, soon bool) (*object, error) {
	file, err := s.probeOnce(ctx, at, soon)
	if err == nil && file.Size() > blockSize && !file.version.validated() && file.version.fresh() {
		// In a moment its time will tell versions apart, and ranges can be used.
		select {
		case <-time.After(settling - file.version.Seen.Sub(file.version.Modified)):
		case <-ctx.Done():
		}
		return s.probeOnce(ctx, at, soon)
	}
	return file, err
}

// probeOnce needs the server only to confirm a version that an earlier mount left on disk.
func (s *client) probeOnce(ctx context.Context, at address, soon bool) (file *object, err error) {
	var want request
	var saved version
	if soon {
		saved = s.savedVersion(at)
		want = request{n: blockSize, unless: saved.ETag}
	}
	err = s.retry(ctx, at, func(a *attempt) error {
		r, err := getFirst(a, at, want)
		if status, ok := errors.AsType[*statusError](err); ok && status.code == http.StatusNotModified && saved.ETag != "" {
			saved.Seen = status.date
			file = s.newObject(at, saved)
			return nil
		} else if err != nil {
			return err
		}
		defer r.body.Close()
		if r.Size < 0 {
			file, err = s.measure(a, at, r)
		} else {
			file, err = s.accept(ctx, at, r, a.watch(r.body), soon)
		}
		return err
	})
	return file, err
}

// getFirst asks for the start of an object, which may be empty.
func getFirst(a *attempt, at address, want request) (*response, error) {
	r, err := getStored(a, at, want)
	if hasStatus(err, http.StatusRequestedRangeNotSatisfiable) {
		r, err = getStored(a, at, request{whole: true})
	}
	if err == nil && r.start != 0 {
		r.body.Close()
		return nil, errWrongRange
	}
	return r, err
}

// currentVersion asks what a known object is like now.
func (s *client) currentVersion(ctx context.Context, o *object) (v version, err error) {
	err = s.retry(ctx, o.at, func(a *attempt) error {
		r, err := getFirst(a, o.at, request{acceptsGzip: o.version.Encoding == "gzip"})
		if err == nil {
			v = r.version
			drain(r.body)
		}
		return err
	})
	return v, err
}

// measure makes an object of an answer that does not give its size.
func (s *client) measure(a *attempt, at address, r *response) (_ *object, err error) {
	v := r.version
	if !r.NoRanges {
		if r, err = getStored(a, at, request{whole: true}); err != nil {
			return nil, err
		}
		defer r.body.Close()
		if v.Size = r.Size; !v.same(r.version) {
			return nil, errors.New("it changed between two requests")
		}
	}
	if v.Size < 0 {
		// A server that streams its answer tells the size no other way.
		v.Size, err = io.Copy(io.Discard, a.watch(r.body))
	}
	return s.newObject(at, v), err
}

// accept makes an object of the answer to a probe.
func (s *client) accept(ctx context.Context, at address, r *response, body io.Reader, soon bool) (*object, error) {
	file := s.newObject(at, r.version)
	if !soon || r.Size == 0 {
		_, _ = io.CopyN(io.Discard, body, 2) // to the end of a one-byte answer
		return file, nil
	}
	buffer := blocks.NewBuffer()
	defer buffer.Release()
	first := buffer[:file.length(&file.blocks, 0)]
	if _, err := io.ReadFull(body, first); errors.Is(err, io.ErrUnexpectedEOF) {
		return file, nil // A read knows how to go on from a short answer.
	} else if err != nil {
		return nil, err
	}
	file.matches(0, first)
	file.blocks.Save(0, first)
	if kept, err := file.blocks.Keep(ctx, 0, first); err == nil {
		kept.Release()
	}
	if text, err := json.Marshal(r.version); err == nil && r.hasStrongETag() && len(text) <= maxSavedVersion {
		s.Disk.Put(versionKey(at), text)
	}
	return file, nil
}

func versionKey(at address) string { return diskPrefix + "version of " + at.lastingID() }

func (s *client) savedVersion(at address) (v version) {
	var text [maxSavedVersion]byte
	if n, ok := s.Disk.Get(versionKey(at), text[:]); !ok || json.Unmarshal(text[:n], &v) != nil {
		return version{}
	}
	return v
}
