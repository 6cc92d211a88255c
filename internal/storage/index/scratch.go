package index

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"unsafe"

	"github.com/edsrzf/mmap-go"
)

// maxOnHeap is the size past which an array of a Scratch moves to a file.
const maxOnHeap = 8 << 20

// A Scratch holds the arrays of one build. Long ones are mapped from unlinked
// files in the store's directory, so that the kernel can write them out and a
// build needs little memory of its own. Where that fails they stay on the heap.
// It serves one goroutine.
type Scratch struct {
	store    *Store
	files    map[unsafe.Pointer]*os.File // by the start of each one's latest mapping
	mappings []mmap.MMap
}

// Make returns n zero items, which are valid until the build has been saved.
// T holds no pointers.
func Make[T any](s *Scratch, n int) []T { return grow[T](s, nil, n)[:n] }

// MakeRandomAccess returns n zero items on the heap, for a hash table. In huge
// pages, a probe of a large one costs a miss of the cache and not of the TLB too.
func MakeRandomAccess[T any](n int) []T {
	items := make([]T, n)
	preferHugePages(Bytes(items))
	return items
}

// Append is the built-in append for a slice that is nil or came from s.
func Append[T any](s *Scratch, items []T, more ...T) []T {
	if n := len(items) + len(more); n > cap(items) {
		items = grow(s, items, max(n, 2*cap(items)))
	}
	return append(items, more...)
}

func grow[T any](s *Scratch, items []T, capacity int) []T {
	var item T
	if size := capacity * int(unsafe.Sizeof(item)); size > maxOnHeap && s.store != nil {
		if grown, err := s.remap(Bytes(items), size); err == nil {
			return Slice[T](grown)[:len(items)]
		}
	}
	return append(make([]T, 0, capacity), items...)
}

// remap returns a mapping of size bytes that begins with those of old. Earlier
// mappings stay, since the builder may still point into them.
func (s *Scratch) remap(old []byte, size int) (grown mmap.MMap, err error) {
	start := unsafe.Pointer(unsafe.SliceData(old))
	file, inFile := s.files[start]
	if !inFile {
		if file, err = s.store.unlinkedFile(); err != nil {
			return nil, err
		}
	}
	delete(s.files, start)
	// With its blocks reserved, a write to the mapping cannot meet a full disk.
	if err = reserve(file, int64(size)); err == nil {
		grown, err = mmap.MapRegion(file, size, mmap.RDWR, 0, 0)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	if !inFile {
		copy(grown, old)
	}
	if s.files == nil {
		s.files = map[unsafe.Pointer]*os.File{}
	}
	s.files[unsafe.Pointer(&grown[0])], s.mappings = file, append(s.mappings, grown)
	s.store.mappings.scratches.Store(s, nil)
	return grown, nil
}

func (s *Store) unlinkedFile() (*os.File, error) {
	if err := os.MkdirAll(s.dir, s.dirMode()); err != nil {
		return nil, err
	}
	path := filepath.Join(s.dir, rand.Text()+partialSuffix)
	defer os.Remove(path)
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
}

// closeFiles ends the growth of the arrays. Their mappings stay.
func (s *Scratch) closeFiles() {
	for _, file := range s.files {
		file.Close()
	}
	s.files = nil
}

// free makes every array invalid.
func (s *Scratch) free() {
	for _, mapping := range s.mappings {
		_ = mapping.Unmap() // It fails only for what is not mapped.
	}
	if s.mappings != nil {
		s.store.mappings.scratches.Delete(s)
	}
	s.mappings = nil
}
