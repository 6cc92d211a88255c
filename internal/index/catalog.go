package index

import (
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/arrayfs/arrayfs/internal/source"
)

// The catalog is an index file whose one section is JSON. It holds the first
// section of every portable index, so a mount reads this file and no other.
const (
	catalogName = "catalog-1" + portableSuffix
	lockName    = "catalog.lock"
	// endSize is how much of each end of a source its record has a checksum of.
	endSize = 4096
)

type catalog struct {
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
	Ends   uint64 `json:"ends"`
	Note   []byte `json:"note,omitempty"`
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

// A shelf is the catalog together with the open sources that it describes.
type shelf struct {
	records map[identity][]*record

	mu      sync.Mutex
	derived map[string]listing
	adopted map[string]adoption // by the source's key
	lengths []int               // of those keys
}

type adoption struct {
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
func (s *Store) readCatalog() (catalog, error) {
	sections, _, err := s.fetch(catalogName)
	if err != nil {
		return catalog{Derived: map[string]listing{}}, err
	}
	return parseCatalog(sections[0])
}

func parseCatalog(data []byte) (catalog, error) {
	var c catalog
	if err := json.Unmarshal(data, &c); err != nil || c.Derived == nil || slices.Contains(c.Sources, nil) {
		return catalog{Derived: map[string]listing{}}, errCorrupt
	}
	return c, nil
}

func (s *Store) loadShelf() *shelf {
	c, err := s.readCatalog()
	absent := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
	if err != nil && (!absent || s.remote != nil) {
		s.log.Warnf("cannot use the catalog of portable indexes, which arrayfs index writes: %v", err)
	}
	sh := &shelf{records: map[identity][]*record{}, derived: c.Derived, adopted: map[string]adoption{}}
	for _, r := range c.Sources {
		sh.records[r.identity] = append(sh.records[r.identity], r)
	}
	return sh
}

// find returns the adopted file that key, a file's own or a derived one, begins with.
func (sh *shelf) find(key string) (a adoption, rest string, ok bool) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	for _, n := range sh.lengths {
		if n <= len(key) {
			if a, ok := sh.adopted[key[:n]]; ok {
				return a, key[n:], true
			}
		}
	}
	return adoption{}, "", false
}

func (sh *shelf) adopt(key string, a adoption) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	sh.adopted[key] = a
	if !slices.Contains(sh.lengths, len(key)) {
		sh.lengths = append(sh.lengths, len(key))
	}
}

func (sh *shelf) slotOf(key string, kind Kind) slot {
	a, rest, ok := sh.find(key)
	if !ok {
		return slot{}
	}
	return slot{&sh.mu, a.Indexes, kind.String() + rest, a.foreign}
}

func (sh *shelf) derivedSlot(key string, kind Kind) slot {
	return slot{mu: &sh.mu, indexes: sh.derived, name: kind.String() + " " + key}
}

// Recall ties a file named base to its portable indexes, and those of every
// source whose key begins with its key. It returns what Remember noted.
func (s *Store) Recall(src source.Source, base string) (note []byte, err error) {
	if s == nil || len(s.shelf().records) == 0 && !s.portable {
		return nil, nil
	}
	sh, key := s.shelf(), source.KeyOf(src)
	if key == "" || source.TraitsOf(src).Sequential {
		return nil, nil
	}
	if a, rest, ok := sh.find(key); ok {
		if rest != "" {
			return nil, nil
		}
		sh.mu.Lock()
		defer sh.mu.Unlock()
		return a.Note, nil
	}
	a, err := s.match(src, identity{strings.ToValidUTF8(base, "?"), src.Size()}, digest(key))
	if err != nil || a.record == nil {
		return nil, err
	}
	note = a.Note
	sh.adopt(key, a)
	return note, nil
}

func (s *Store) match(src source.Source, id identity, origin string) (adoption, error) {
	candidates := s.shelf().records[id]
	if i := slices.IndexFunc(candidates, func(r *record) bool { return r.Origin == origin }); i >= 0 {
		return adoption{record: candidates[i]}, nil
	}
	if s.portable {
		ends, err := checksumEnds(src)
		return adoption{record: &record{id, src.Name(), origin, ends, nil, map[string]listing{}}}, err
	}
	r := nearest(candidates, src.Name())
	if r != nil && r.Note == nil {
		if ends, err := checksumEnds(src); err != nil || ends != r.Ends {
			return adoption{}, err
		}
	}
	return adoption{r, true}, nil
}

// nearest returns the one record whose location ends most like location.
func nearest(records []*record, location string) (best *record) {
	most := -1
	for _, r := range records {
		switch n := commonTail(r.Location, location); {
		case n > most:
			best, most = r, n
		case n == most:
			best = nil
		}
	}
	return best
}

// commonTail counts the path elements that a and b both end in.
func commonTail(a, b string) int {
	as, bs := strings.Split(a, "/"), strings.Split(b, "/")
	n := 0
	for n < min(len(as), len(bs)) && as[len(as)-1-n] == bs[len(bs)-1-n] {
		n++
	}
	return n
}

func checksumEnds(src source.Source) (uint64, error) {
	n := min(src.Size(), endSize)
	first, err := source.Read(src, 0, n)
	if err != nil {
		return 0, err
	}
	last, err := source.Read(src, src.Size()-n, n)
	return checksum([][]byte{first, last}), err
}

// Remember notes, in a portable store, how to open a recalled file without
// reading it. That is a promise to check content as it is served. A file with no
// note must match a checksum of its ends before its indexes are used.
func (s *Store) Remember(src source.Source, note []byte) {
	if s == nil || !s.portable {
		return
	}
	sh := s.shelf()
	if a, rest, ok := sh.find(source.KeyOf(src)); ok && rest == "" {
		sh.mu.Lock()
		defer sh.mu.Unlock()
		a.Note = note
	}
}
