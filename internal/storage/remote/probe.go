package remote

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/arrayfs/arrayfs/internal/storage/blocks"
	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
)

// maxSavedVersion bounds the JSON of a version in the disk cache.
const maxSavedVersion = 1024

// probe asks for an object's version, and if soon is set for its first block.
func (s *client) probe(ctx context.Context, at address, soon bool) (*object, error) {
	file, err := s.probeOnce(ctx, at, soon)
	if err == nil && file.Size() > blockSize && !file.version.Validated() && file.version.Fresh() {
		// In a moment its time will tell versions apart, and ranges can be used.
		select {
		case <-time.After(backend.Settling - file.version.Seen.Sub(file.version.Modified)):
		case <-ctx.Done():
		}
		return s.probeOnce(ctx, at, soon)
	}
	return file, err
}

// probeOnce needs the server only to confirm a version that an earlier mount left on disk.
func (s *client) probeOnce(ctx context.Context, at address, soon bool) (file *object, err error) {
	var saved backend.Version
	if soon {
		saved = s.savedVersion(at)
	}
	err = s.retry(ctx, at, func(a *attempt) error {
		if !soon {
			v, err := at.store.Stat(a, at.key)
			if err == nil {
				file, err = s.measure(a, at, v)
			}
			return err
		}
		r, err := backend.ReadStart(a, at.store, at.key, backend.Range{N: blockSize, Unless: saved.ETag})
		if answer, ok := errors.AsType[*backend.Error](err); ok && answer.Kind == backend.Unchanged && saved.ETag != "" {
			saved.Seen = answer.Date
			file = s.newObject(at, saved)
			return nil
		} else if err != nil {
			return err
		}
		defer r.Body.Close()
		if r.Size < 0 && r.NoRanges {
			r.Size, err = io.Copy(io.Discard, a.watch(r.Body))
			file = s.newObject(at, r.Version)
		} else if r.Size <= 0 {
			file, err = s.measure(a, at, r.Version)
		} else {
			file, err = s.accept(ctx, at, r, a.watch(r.Body))
		}
		return err
	})
	return file, err
}

// currentVersion asks what a known object is like now.
func (s *client) currentVersion(ctx context.Context, o *object) (v backend.Version, err error) {
	err = s.retry(ctx, o.at, func(a *attempt) (err error) {
		v, err = o.at.store.Stat(a, o.at.key)
		return err
	})
	return v, err
}

// measure makes an object of a version that may lack its size.
func (s *client) measure(a *attempt, at address, v backend.Version) (*object, error) {
	if v.Size >= 0 {
		return s.newObject(at, v), nil
	}
	r, err := at.read(a, backend.Range{Whole: true})
	if err != nil {
		return nil, err
	}
	defer r.Body.Close()
	if v.NoRanges {
		v = r.Version
	} else if v.Size = r.Size; !v.Same(r.Version) {
		return nil, errors.New("it changed between two requests")
	}
	if v.Size < 0 {
		// A server that streams its answer tells the size no other way.
		v.Size, err = io.Copy(io.Discard, a.watch(r.Body))
	}
	return s.newObject(at, v), err
}

// accept makes an object of an answer that brings its first block.
func (s *client) accept(ctx context.Context, at address, r *backend.Response, body io.Reader) (*object, error) {
	file := s.newObject(at, r.Version)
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
	if text, err := json.Marshal(r.Version); err == nil && r.HasStrongETag() && len(text) <= maxSavedVersion {
		s.Disk.Put(versionKey(at), text)
	}
	return file, nil
}

func versionKey(at address) string { return diskPrefix + "version of " + at.lastingID() }

func (s *client) savedVersion(at address) (v backend.Version) {
	var text [maxSavedVersion]byte
	if n, ok := s.Disk.Get(versionKey(at), text[:]); !ok || json.Unmarshal(text[:n], &v) != nil {
		return backend.Version{}
	}
	return v
}
