package index

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// The catalog is an index file whose one section is JSON. It holds the first
// section of every portable index, so a mount reads this file and no other.
const (
	catalogName = "catalog-1" + portableSuffix
	lockName    = "catalog.lock"
)

type storedCatalog struct {
	Sources []*record          `json:"sources"`
	Derived map[string]listing `json:"derived"`
}

// A record describes one indexed file.
type record struct {
	identity
	// Location is where it was. It tells apart files of one name and size.
	Location string `json:"location"`
	// Origin is a digest of its key, which recognises the very same file.
	Origin string `json:"origin"`
	fingerprint
	Note []byte `json:"note,omitempty"`
	// Indexes are named by their kind, and by what their key adds to the file's.
	Indexes map[string]listing `json:"indexes"`
}

type identity struct {
	Base string `json:"name"`
	Size int64  `json:"size"`
}

type listing struct {
	Sum     uint64 `json:"sum"`
	Summary []byte `json:"summary"`
}

// A catalog is the stored one together with the open sources that it describes.
type catalog struct {
	records map[identity][]*record

	mu      sync.Mutex
	derived map[string]listing
	bound   map[string]binding // by the source's key
	lengths []int              // of those keys
}

// A binding ties an open source to its record.
type binding struct {
	*record
	foreign bool
}

// A slot is where the catalog lists one index. The zero slot is nowhere.
type slot struct {
	mu      *sync.Mutex
	indexes map[string]listing
	name    string
	foreign bool
}

func (s slot) get() (listing, bool) {
	if s.indexes == nil {
		return listing{}, false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	listed, ok := s.indexes[s.name]
	return listed, ok
}

func (s slot) set(listed listing) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.indexes[s.name] = listed
}

// readCatalog returns an empty catalog along with any error.
func (s *Store) readCatalog(ctx context.Context) (storedCatalog, error) {
	sections, _, err := s.fetch(ctx, catalogName)
	if err != nil {
		return storedCatalog{Derived: map[string]listing{}}, err
	}
	return parseCatalog(sections[0])
}

func parseCatalog(data []byte) (storedCatalog, error) {
	var c storedCatalog
	if err := json.Unmarshal(data, &c); err != nil || c.Derived == nil || slices.Contains(c.Sources, nil) {
		return storedCatalog{Derived: map[string]listing{}}, errCorrupt
	}
	return c, nil
}

// catalog fails only if ctx ends. One that cannot be read is empty.
func (s *Store) catalog(ctx context.Context) (*catalog, error) {
	return s.loaded.Get(ctx, s.loadCatalog)
}

func (s *Store) loadCatalog(ctx context.Context) (*catalog, error) {
	c, err := s.readCatalog(ctx)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	absent := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
	if err != nil && (!absent || s.remote != nil) {
		s.log.Warnf("cannot use the catalog of portable indexes, which arrayfs index writes: %v", err)
	}
	cat := &catalog{records: map[identity][]*record{}, derived: c.Derived, bound: map[string]binding{}}
	for _, r := range c.Sources {
		cat.records[r.identity] = append(cat.records[r.identity], r)
	}
	return cat, nil
}

// find returns the bound file that key, a file's own or a derived one, begins with.
func (cat *catalog) find(key string) (a binding, rest string, ok bool) {
	cat.mu.Lock()
	defer cat.mu.Unlock()
	for _, n := range cat.lengths {
		if n <= len(key) {
			if a, ok := cat.bound[key[:n]]; ok {
				return a, key[n:], true
			}
		}
	}
	return binding{}, "", false
}

func (cat *catalog) bind(key string, a binding) {
	cat.mu.Lock()
	defer cat.mu.Unlock()
	cat.bound[key] = a
	if !slices.Contains(cat.lengths, len(key)) {
		cat.lengths = append(cat.lengths, len(key))
	}
}

func (cat *catalog) slotOf(key string, kind Kind) slot {
	a, rest, ok := cat.find(key)
	if !ok {
		return slot{}
	}
	return slot{&cat.mu, a.Indexes, kind.String() + rest, a.foreign}
}

func (cat *catalog) derivedSlot(key string, kind Kind) slot {
	return slot{mu: &cat.mu, indexes: cat.derived, name: kind.String() + " " + key}
}

// Recall ties a file named base to its portable indexes, and those of every
// source whose key begins with its key. It returns what Remember noted.
func (s *Store) Recall(ctx context.Context, src source.Source, base string) (note []byte, err error) {
	if s == nil {
		return nil, nil
	}
	cat, err := s.catalog(ctx)
	if err != nil || len(cat.records) == 0 && !s.portable {
		return nil, err
	}
	key := source.KeyOf(src)
	if key == "" || source.TraitsOf(src).Sequential {
		return nil, nil
	}
	if a, rest, ok := cat.find(key); ok {
		if rest != "" {
			return nil, nil
		}
		cat.mu.Lock()
		defer cat.mu.Unlock()
		return a.Note, nil
	}
	a, err := s.match(ctx, cat, src, identity{strings.ToValidUTF8(base, "?"), src.Size()}, digest(key))
	if err != nil || a.record == nil {
		return nil, err
	}
	note = a.Note
	cat.bind(key, a)
	return note, nil
}

// Remember notes, in a portable store, how to open a recalled file without
// recognising it again.
func (s *Store) Remember(src source.Source, note []byte) {
	if s == nil || !s.portable {
		return
	}
	cat, recalled := s.loaded.Peek()
	if !recalled {
		return
	}
	if a, rest, ok := cat.find(source.KeyOf(src)); ok && rest == "" {
		cat.mu.Lock()
		defer cat.mu.Unlock()
		a.Note = note
	}
}
