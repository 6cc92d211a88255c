package index

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"github.com/sirupsen/logrus"

	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/storage/source"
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
	differs  sync.Once
	loaded   lazy.Value[*catalog]
	mappings mappings

	roomMu sync.Mutex
	room   int64 // how much may be saved before the directory is measured again
}

// NewStore returns a store, and touches no file yet. The caller closes it.
func NewStore(o Options) *Store {
	s := &Store{dir: o.Dir, remote: o.Remote, portable: o.Portable, limit: cmp.Or(o.Limit, DefaultLimit), log: o.Log}
	if s.log == nil {
		silent := logrus.New()
		silent.SetOutput(io.Discard)
		s.log = silent
	}
	return s
}

// Open returns the index of src, and calls build if there is none. build returns
// from 1 to 64 sections, the same ones whenever it is given the same bytes. Keep
// the first one small, and keep paths and addresses out of all.
func (s *Store) Open(ctx context.Context, src source.Source, kind Kind, build func(context.Context) ([][]byte, error)) (*Index, error) {
	return s.OpenLarge(ctx, src, kind, func(ctx context.Context, _ *Scratch) ([][]byte, error) { return build(ctx) })
}

// OpenLarge is Open for sections that may not fit in memory. All but the first
// may lie in the Scratch.
func (s *Store) OpenLarge(ctx context.Context, src source.Source, kind Kind, build func(context.Context, *Scratch) ([][]byte, error)) (*Index, error) {
	x := &Index{store: s, subject: src.Name(), build: func(ctx context.Context, scratch *Scratch) ([][]byte, error) {
		return buildSettled(ctx, src, func() ([][]byte, error) { return build(ctx, scratch) })
	}}
	key := source.KeyOf(src)
	if s == nil || key == "" {
		_, _, err := x.hold(ctx)
		return x, err
	}
	return x, s.open(ctx, x, kind, key, (*catalog).slotOf)
}

var errNotSaved = errors.New("the index is no longer saved")

// Find returns the index of src if one is saved, and never builds it.
func (s *Store) Find(ctx context.Context, src source.Source, kind Kind) (*Index, bool) {
	key := source.KeyOf(src)
	if s == nil || key == "" {
		return nil, false
	}
	x := &Index{store: s, subject: src.Name(), build: func(context.Context, *Scratch) ([][]byte, error) { return nil, errNotSaved }}
	cat, err := s.catalog(ctx)
	return x, err == nil && (s.findPortable(ctx, x, cat.slotOf(key, kind)) || s.findPrivate(x, kind, key))
}

// buildSettled builds again if a stream turns out to be corrupt. How much the
// first try saw of the bad part depends on how far ahead the decoder was.
func buildSettled(ctx context.Context, src source.Source, build func() ([][]byte, error)) (sections [][]byte, err error) {
	err = source.Undisturbed(source.Place{File: src}, func() error {
		unsettled := source.TraitsOf(src).Sequential
		if sections, err = build(); err != nil || !unsettled {
			return err
		}
		if err = source.Settle(ctx, src); err == nil && source.TraitsOf(src).Retracted {
			sections, err = build()
		}
		return err
	})
	return sections, err
}

// Load is Open for a caller that needs all sections at once.
func (s *Store) Load(ctx context.Context, src source.Source, kind Kind, build func(context.Context) ([][]byte, error)) ([][]byte, error) {
	x, err := s.Open(ctx, src, kind, build)
	if err != nil {
		return nil, err
	}
	if sections := x.sections.Load(); sections != nil {
		return *sections, nil
	}
	sections, _, err := x.load(ctx)
	return sections, err
}

// Derive is Open for an index that is built from other indexes alone.
func (s *Store) Derive(ctx context.Context, parts []*Index, kind Kind, build func(context.Context, *Scratch) ([][]byte, error)) (*Index, error) {
	x := &Index{store: s, subject: parts[0].subject, build: build}
	if s == nil {
		_, _, err := x.hold(ctx)
		return x, err
	}
	sums := make([]uint64, len(parts))
	for i, part := range parts {
		sums[i] = part.sum
	}
	key := digest(string(Bytes(sums)))
	return x, s.open(ctx, x, kind, key, (*catalog).derivedSlot)
}

func (s *Store) open(ctx context.Context, x *Index, kind Kind, key string, slotOf func(*catalog, string, Kind) slot) error {
	cat, err := s.catalog(ctx)
	if err != nil {
		return err
	}
	place := slotOf(cat, key, kind)
	publishes := s.portable && place.indexes != nil
	find := func(kind Kind) bool {
		return s.findPortable(ctx, x, slotOf(cat, key, kind)) || !publishes && s.findPrivate(x, kind, key)
	}
	if find(kind) || kind.Keeps != nil && find(Kind{Name: kind.Name, Version: kind.Version - 1}) && kind.Keeps(x.summary) {
		return nil
	}
	x.foreign = false
	sections, scratch, err := x.hold(ctx)
	switch {
	case err != nil:
		return err
	case publishes:
		x.file = portableName(x.sum)
		if err := s.write(x.file, sections, x.sum, 0o777); err != nil {
			scratch.free()
			return fmt.Errorf("cannot save the index of %s: %w", x.subject, err)
		}
		place.set(listing{Sum: x.sum, Summary: x.summary})
	default:
		x.file = privateNameOf(kind, key)
		if encodedSize(sections) < kind.MinSize || !s.savePrivate(x.file, sections, x.sum) {
			return nil
		}
	}
	// Saved sections leave memory, unless they would be read back to the heap.
	if encodedSize(sections) >= minMapped {
		x.sections.Store(nil)
		scratch.free()
	}
	return nil
}

func (s *Store) findPortable(ctx context.Context, x *Index, place slot) bool {
	listed, ok := place.get()
	x.summary, x.sum, x.file, x.foreign = listed.Summary, listed.Sum, portableName(listed.Sum), place.foreign
	return ok && (!s.portable || s.holdsSound(ctx, x.file))
}

func (s *Store) findPrivate(x *Index, kind Kind, key string) bool {
	x.file, x.foreign = privateNameOf(kind, key), false
	file, _, h, ok := s.openLocal(x.file)
	if ok {
		x.summary, x.sum = h.summary, h.sum
		file.Close()
	}
	return ok
}

func privateNameOf(kind Kind, key string) string {
	return digest(kind.String()+" "+key) + privateSuffix
}

// dirMode is the mode of a directory that the store makes.
func (s *Store) dirMode() fs.FileMode {
	if s.portable {
		return 0o777
	}
	return 0o700
}

func (s *Store) holdsSound(ctx context.Context, name string) bool {
	_, _, err := s.fetch(ctx, name)
	return err == nil
}

// hold builds the sections and keeps them in memory.
func (x *Index) hold(ctx context.Context) ([][]byte, *Scratch, error) {
	sections, scratch, err := x.buildInScratch(ctx)
	if err != nil {
		return nil, nil, err
	}
	if len(sections) == 0 {
		sections = [][]byte{nil}
	}
	x.summary, x.sum = sections[0], checksum(sections)
	x.sections.Store(&sections)
	return sections, scratch, nil
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// portableName names a file by its content, so that writers never conflict.
func portableName(sum uint64) string { return fmt.Sprintf("%016x%s", sum, portableSuffix) }
