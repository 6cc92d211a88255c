package remote

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
)

// maxSavedVersion bounds the JSON of a version in the disk cache.
const maxSavedVersion = 1024

// probe asks for an object's version, and if soon is set for its first block.
// Where an earlier mount left that on disk, the server need only confirm it.
func (s *store) probe(at address, soon bool) (*object, error) {
	var want request
	var saved version
	if soon {
		saved = s.savedVersion(at)
		want = request{n: blockSize, unless: saved.ETag}
	}
	var file *object
	err := s.retry(at, func(a *attempt) error {
		r, err := at.get(a, want)
		switch {
		case hasStatus(err, http.StatusNotModified) && saved.ETag != "":
			file = s.newObject(at, saved)
		case hasStatus(err, http.StatusRequestedRangeNotSatisfiable):
			file = s.newObject(at, version{}) // Only an empty object has no first byte.
		case err != nil:
			return err
		default:
			defer r.body.Close()
			file, err = s.accept(at, r, a.watch(r.body), soon)
			return err
		}
		return nil
	})
	return file, err
}

// accept makes an object of the answer to a probe.
func (s *store) accept(at address, r *response, body io.Reader, soon bool) (*object, error) {
	if r.start != 0 {
		return nil, errWrongRange
	}
	if r.Size < 0 {
		// A server that streams its answer tells the size no other way.
		var err error
		r.Size, err = io.Copy(io.Discard, body)
		return s.newObject(at, r.version), err
	}
	file := s.newObject(at, r.version)
	if !soon || r.Size == 0 {
		_, _ = io.CopyN(io.Discard, body, 2) // to the end of a one-byte answer
		return file, nil
	}
	buffer := buffers.Get().(*[blockSize]byte)
	defer buffers.Put(buffer)
	first := buffer[:file.length(0)]
	if _, err := io.ReadFull(body, first); errors.Is(err, io.ErrUnexpectedEOF) {
		return file, nil // A read knows how to go on from a short answer.
	} else if err != nil {
		return nil, err
	}
	file.deliver(0, first, true)
	if text, err := json.Marshal(r.version); err == nil && r.ETag != "" && len(text) <= maxSavedVersion {
		s.Disk.Put(versionKey(at), text)
	}
	return file, nil
}

func versionKey(at address) string { return "version of " + at.id() }

func (s *store) savedVersion(at address) (v version) {
	var text [maxSavedVersion]byte
	if n, ok := s.Disk.Get(versionKey(at), text[:]); !ok || json.Unmarshal(text[:n], &v) != nil {
		return version{}
	}
	return v
}
