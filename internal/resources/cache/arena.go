package cache

import (
	"fmt"
	"math/bits"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// regionSize is how much address space an arena maps at a time.
const regionSize = 64 << 20

var pageSize = os.Getpagesize()

// An arena hands out buffers from mappings, anonymous or of a file. Keeping
// them off the Go heap stops the collector from doubling the budget. An address
// keeps its size class for good; only the pages behind it come and go.
type arena struct {
	file     *os.File // nil for anonymous memory
	fileSize int64
	unused   buffer // the rest of the newest region
	regions  []*region

	// Free buffers by size class. The warm ones still have their pages.
	warm, cold map[int][]buffer
	warmBytes  int64
}

type buffer struct {
	data   []byte
	region *region
	offset int64 // in the file
}

type region struct {
	data []byte
	huge bool
	// cleanup unmaps the region of a cache that was never closed.
	cleanup runtime.Cleanup
}

func newArena(file *os.File) *arena {
	return &arena{file: file, warm: map[int][]buffer{}, cold: map[int][]buffer{}}
}

// sizeClass rounds size up to whole pages, and to one of eight sizes per doubling.
func sizeClass(size int) int {
	step := max(pageSize, 1<<bits.Len(uint(size))>>4)
	return (max(size, 1) + step - 1) &^ (step - 1)
}

func pop(free map[int][]buffer, class int) (b buffer, ok bool) {
	if list := free[class]; len(list) > 0 {
		b, free[class], ok = list[len(list)-1], list[:len(list)-1], true
	}
	return b, ok
}

func (a *arena) take(class int) (b buffer, err error) {
	b, ok := pop(a.warm, class)
	if ok {
		a.warmBytes -= int64(class)
		return b, nil
	}
	if b, ok = pop(a.cold, class); !ok {
		if b, err = a.carve(class); err != nil {
			return b, err
		}
	}
	if a.file != nil {
		// A full disk must show here, and not as SIGBUS in a decoder.
		if err = reserve(a.file, b); err != nil {
			a.cold[class] = append(a.cold[class], b)
		}
	}
	return b, err
}

func (a *arena) put(b buffer) {
	a.warm[len(b.data)] = append(a.warm[len(b.data)], b)
	a.warmBytes += int64(len(b.data))
}

// trim gives pages back to the system until free buffers hold at most limit bytes.
func (a *arena) trim(limit int64) {
	if a.warmBytes <= limit {
		return
	}
	for class := range a.warm {
		for len(a.warm[class]) > 0 && a.warmBytes > limit {
			b, _ := pop(a.warm, class)
			a.dropPages(b)
			a.warmBytes -= int64(class)
			a.cold[class] = append(a.cold[class], b)
		}
	}
}

func (a *arena) dropPages(b buffer) {
	if a.file != nil {
		unreserve(b)
		return
	}
	if b.region.huge { // The kernel would fill the hole again to make a huge page.
		b.region.huge = adviseHugePages(b.region.data, false)
	}
	_ = unix.Madvise(b.data, adviceFree)
}

func (a *arena) carve(class int) (b buffer, err error) {
	if class > regionSize/2 {
		return a.mapRegion(class)
	}
	if len(a.unused.data) < class {
		if a.unused, err = a.mapRegion(regionSize); err != nil {
			return b, err
		}
	}
	b = a.unused
	b.data, a.unused.data = b.data[:class:class], b.data[class:]
	a.unused.offset += int64(class)
	return b, nil
}

func (a *arena) mapRegion(size int) (buffer, error) {
	fd, flags, offset := -1, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE, a.fileSize
	if a.file != nil {
		fd, flags = int(a.file.Fd()), unix.MAP_SHARED
		a.fileSize += int64(size)
	}
	data, err := unix.Mmap(fd, offset, size, unix.PROT_READ|unix.PROT_WRITE, flags)
	if err != nil {
		return buffer{}, fmt.Errorf("cannot get %d bytes of memory for the cache: %w", size, err)
	}
	// Faulting in small pages takes longer than a fast codec takes to fill them.
	huge := a.file == nil && adviseHugePages(data, true)
	a.regions = append(a.regions, &region{data, huge, runtime.AddCleanup(a, unmap, data)})
	return buffer{data, a.regions[len(a.regions)-1], offset}, nil
}

func unmap(data []byte) { _ = unix.Munmap(data) } // fails only for a range that is not mapped

func (a *arena) close() {
	for _, r := range a.regions {
		r.cleanup.Stop()
		unmap(r.data)
	}
	if a.file != nil {
		a.file.Close()
	}
	*a = *newArena(nil)
}
