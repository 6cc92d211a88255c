package remote

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// maxSavedVersion bounds the JSON of a version in the disk cache.
const maxSavedVersion = 1024

// probe asks for an object's version, and if soon is set for its first block,
// or under source.Eager its first extent.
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
	length := int64(blockSize)
	if source.IsEager(ctx) {
		length = extentSize
	}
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
		r, err := backend.ReadStart(a, at.store, at.key, backend.Range{N: length, Unless: saved.ETag})
		if answer, ok := errors.AsType[*backend.Error](err); ok && answer.Kind == backend.Unchanged && saved.ETag != "" {
			saved.Seen = answer.Date
			file = s.newObject(at, saved)
			return nil
		} else if err != nil {
			return err
		}
		defer r.Body.Close()
		switch {
		case r.Size < 0 && r.NoRanges:
			r.Size, err = io.Copy(io.Discard, a.watch(r.Body))
			file = s.newObject(at, r.Version)
		case r.Size <= 0:
			file, err = s.measure(a, at, r.Version)
		default:
			file, err = s.accept(at, r.Version, a.watch(r.Body), min(length, r.Size))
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

// accept makes an object of an answer that brings its first n bytes.
func (s *client) accept(at address, v backend.Version, body io.Reader, n int64) (*object, error) {
	file := s.newObject(at, v)
	t := file.newTrail(&file.blocks, 0, (n-1)/blockSize)
	for b := int64(0); b*blockSize < n; b++ {
		entry, err := file.receive(b, body)
		if err != nil {
			t.save()
			if b > 0 || errors.Is(err, io.ErrUnexpectedEOF) {
				return file, nil // A read knows how to go on from a short answer.
			}
			return nil, err
		}
		t.add(b, entry)
	}
	save := func() {
		t.save()
		if text, err := json.Marshal(v); err == nil && v.HasStrongETag() && len(text) <= maxSavedVersion {
			s.Disk.Put(versionKey(at), text)
		}
	}
	if t.share == 0 || !s.Workers.Go(func(context.Context) { save() }) {
		save()
	}
	return file, nil
}

// receive reads block b of an object that is not yet shared. The caller releases it.
func (o *object) receive(b int64, body io.Reader) (*cache.Entry, error) {
	block, err := o.blocks.Draft(b, o.length(&o.blocks, b))
	if err != nil {
		return nil, err
	}
	defer block.Discard()
	if _, err := io.ReadFull(body, block.Bytes()); err != nil {
		return nil, err
	}
	o.matches(b, block.Bytes())
	return block.Publish(), nil
}

func versionKey(at address) string { return diskPrefix + "version of " + at.lastingID() }

func (s *client) savedVersion(at address) (v backend.Version) {
	var text [maxSavedVersion]byte
	if n, ok := s.Disk.Get(versionKey(at), text[:]); !ok || json.Unmarshal(text[:n], &v) != nil {
		return backend.Version{}
	}
	return v
}
