package index

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Commit adds the indexes that a portable store saved to the directory's
// catalog, which makes them visible. It returns how many files they describe.
func (s *Store) Commit(ctx context.Context) (int, error) {
	if s == nil || !s.portable {
		return 0, nil
	}
	n, err := s.commit(ctx)
	if err != nil {
		return 0, fmt.Errorf("cannot write the catalog of indexes: %w", err)
	}
	return n, nil
}

func (s *Store) commit(ctx context.Context) (int, error) {
	if err := os.MkdirAll(s.dir, 0o777); err != nil {
		return 0, err
	}
	lock, err := os.OpenFile(filepath.Join(s.dir, lockName), os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return 0, err
	}
	defer lock.Close()
	// Some cluster file systems have no locks. There, of two commits at the same
	// moment one may be lost, and its sources are then indexed when mounted.
	_ = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX)

	c, _ := s.readCatalog(ctx) // A corrupt one is replaced.
	cat, err := s.catalog(ctx)
	if err != nil {
		return 0, err
	}
	n := cat.mergeInto(&c)
	data, err := json.Marshal(c)
	if err != nil {
		return 0, err
	}
	sections := [][]byte{data}
	return n, s.write(catalogName, sections, checksum(sections), 0o777)
}

// mergeInto replaces the records of the bound files, and counts them.
func (cat *catalog) mergeInto(stored *storedCatalog) int {
	cat.mu.Lock()
	defer cat.mu.Unlock()
	maps.Copy(stored.Derived, cat.derived)
	byLocation := map[string]*record{}
	for _, r := range stored.Sources {
		byLocation[r.Location] = r
	}
	n := 0
	for _, a := range cat.bound {
		if len(a.Indexes) > 0 {
			byLocation[a.Location] = a.record
			n++
		}
	}
	stored.Sources = slices.SortedFunc(maps.Values(byLocation), func(a, b *record) int {
		return strings.Compare(a.Location, b.Location)
	})
	return n
}
