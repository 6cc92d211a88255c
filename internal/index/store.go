package index

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"sync"

	"github.com/sirupsen/logrus"

	"github.com/arrayfs/arrayfs/internal/source"
)

// DefaultLimit is how many bytes of private indexes a directory keeps.
const DefaultLimit = 8 << 30

// Options configure a Store.
type Options struct {
	// Dir is the local directory of indexes. It is made when one is first saved.
	Dir string
	// Remote holds the portable indexes, where they are not in Dir.
	Remote source.Dir
	// Portable saves indexes in Dir for any user and machine. Call Commit at the end.
	Portable bool
	// Limit bounds the private indexes in Dir. Zero is DefaultLimit.
	Limit int64
	// Log may be nil.
	Log logrus.FieldLogger
}

// A Store finds and saves indexes. A nil Store saves nothing.
type Store struct {
	dir      string
	remote   source.Dir
	portable bool
	limit    int64
	log      logrus.FieldLogger
	complain sync.Once
	shelf    func() *shelf

	roomMu sync.Mutex
	room   int64 // how much may be saved before the directory is measured again
}

// NewStore returns a store, and touches no file yet.
func NewStore(o Options) *Store {
	s := &Store{dir: o.Dir, remote: o.Remote, portable: o.Portable, limit: cmp.Or(o.Limit, DefaultLimit), log: o.Log}
	if s.log == nil {
		silent := logrus.New()
		silent.SetOutput(io.Discard)
		s.log = silent
	}
	s.shelf = sync.OnceValue(s.loadShelf)
	return s
}

// Open returns the index of src, and calls build if there is none. build returns
// from 1 to 64 sections, the same ones whenever it is given the same bytes. Keep
// the first one small, and keep paths and addresses out of all.
func (s *Store) Open(src source.Source, kind Kind, build func() ([][]byte, error)) (*Index, error) {
	x := &Index{store: s, subject: src.Name(), build: func() ([][]byte, error) { return buildSettled(src, build) }}
	key := source.KeyOf(src)
	if s == nil || key == "" {
		_, err := x.hold()
		return x, err
	}
	return x, s.open(x, kind, key, s.shelf().slotOf(key, kind))
}

// buildSettled builds again if a stream turns out to be corrupt. How much the
// first try saw of the bad part depends on how far ahead the decoder was.
func buildSettled(src source.Source, build func() ([][]byte, error)) ([][]byte, error) {
	unsettled := source.TraitsOf(src).Sequential
	sections, err := build()
	if err != nil || !unsettled {
		return sections, err
	}
	if src.Size(); source.TraitsOf(src).Retracted { // Size ends the pass.
		return build()
	}
	return sections, nil
}

// Load is Open for a caller that needs all sections at once.
func (s *Store) Load(src source.Source, kind string, version uint32, build func() ([][]byte, error)) ([][]byte, error) {
	x, err := s.Open(src, Kind{Name: kind, Version: version}, build)
	if err != nil {
		return nil, err
	}
	if sections := x.sections.Load(); sections != nil {
		return *sections, nil
	}
	sections, _, err := x.load()
	return sections, err
}

// Derive is Open for an index that is built from other indexes alone.
func (s *Store) Derive(parts []*Index, kind Kind, build func() ([][]byte, error)) (*Index, error) {
	x := &Index{store: s, subject: parts[0].subject, build: build}
	if s == nil {
		_, err := x.hold()
		return x, err
	}
	sums := make([]uint64, len(parts))
	for i, part := range parts {
		sums[i] = part.sum
	}
	key := digest(string(Bytes(sums)))
	return x, s.open(x, kind, key, s.shelf().derivedSlot(key, kind))
}

func (s *Store) open(x *Index, kind Kind, key string, place slot) error {
	if listed, ok := place.get(); ok {
		x.summary, x.sum, x.file, x.foreign = listed.Summary, listed.Sum, portableName(listed.Sum), place.foreign
		if !s.portable || s.holdsSound(x.file) {
			return nil
		}
	}
	x.foreign = false
	if s.portable && place.indexes != nil {
		return s.buildPortable(x, place)
	}
	x.file = digest(kind.String()+" "+key) + privateSuffix
	if file, _, h, ok := s.openLocal(x.file); ok {
		x.summary, x.sum = h.summary, h.sum
		return file.Close()
	}
	sections, err := x.hold()
	if err == nil && encodedSize(sections) >= kind.MinSize && s.savePrivate(x.file, sections, x.sum) {
		x.release(sections)
	}
	return err
}

func (s *Store) holdsSound(name string) bool {
	_, _, err := s.fetch(name)
	return err == nil
}

func (s *Store) buildPortable(x *Index, place slot) error {
	sections, err := x.hold()
	if err != nil {
		return err
	}
	x.file = portableName(x.sum)
	if err := s.write(x.file, sections, x.sum, 0o777); err != nil {
		return fmt.Errorf("cannot save the index of %s: %w", x.subject, err)
	}
	place.set(listing{Sum: x.sum, Summary: x.summary})
	x.release(sections)
	return nil
}

// hold builds the sections and keeps them in memory.
func (x *Index) hold() ([][]byte, error) {
	sections, err := x.build()
	if err != nil {
		return nil, err
	}
	if len(sections) == 0 {
		sections = [][]byte{nil}
	}
	x.summary, x.sum = sections[0], checksum(sections)
	x.sections.Store(&sections)
	return sections, nil
}

// release drops saved sections from the heap, unless they would be read back to it.
func (x *Index) release(sections [][]byte) {
	if encodedSize(sections) >= minMapped {
		x.sections.Store(nil)
	}
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// portableName names a file by its content, so that writers never conflict.
func portableName(sum uint64) string { return fmt.Sprintf("%016x%s", sum, portableSuffix) }
