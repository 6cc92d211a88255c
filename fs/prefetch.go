package fs

import (
	"cmp"
	"context"
	"path/filepath"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A prefetcher has the kernel cache the next files of a listing while a reader
// goes through it in order, so that the reader waits for no round trip (the
// benchmark small_files). A reader sends no request for a cached file, so one
// file between two windows is left out, as a marker of its progress:
//
//	read read read | window | marker | window | marker | window
//	          ^ prefetches --------------------
//	                            ^ prefetches --------------------
//
// It is thus at most two windows ahead of any reader.
//
// It opens each file through the mount and advises the kernel to read it.
// NOTIFY_STORE would need no READ, but it waits, unkillably, for a page that a
// reader's READ has locked. If the process is killed then, that thread keeps
// the device open, and nothing ever ends the READ.
type prefetcher struct {
	server *server
	clock  atomic.Uint32 // counts reads, to tell a recent expectation from a stale one
	trail  trail
	runs   runs
}

const (
	windowFiles = 128
	windowBytes = 8 << 20
	// maxGap is how many reads by others may come between two of one reader.
	maxGap = 32
)

// A prefetchState is a step, and above it the clock at which an expectation was set.
type prefetchState uint32

const (
	idle          prefetchState = iota
	expectedOnce                // the file before it was just read
	expectedTwice               // and so was the one before that
	queued                      // its READ will be the prefetcher's
	marker
	readThrough // a long file whose end was read directly

	stepBits = 3
)

func (p prefetchState) step() prefetchState { return p & (1<<stepBits - 1) }

// noteRead learns that the file in a slot was read to its end by a thread.
func (p *prefetcher) noteRead(number uint32, size int64, reader uint32) {
	table := p.server.table
	p.trail.noteRead(number)
	held := table.slot(number)
	state, next := prefetchState(held.prefetch.Swap(uint32(idle))), held.next.Load()
	if state == queued || !p.server.openRefused.Load() || !p.server.flushRefused.Load() || p.server.overlayDir != "" {
		return
	}
	if p.noteField(number, size, reader); next == 0 {
		return
	}
	now := prefetchState(p.clock.Add(1) << stepBits)
	recent := (now-(state-state.step()))>>stepBits <= maxGap
	expect := expectedOnce
	switch {
	case state == marker || state.step() == expectedTwice && recent:
		p.server.tree.Workers.Try(workers.Disk, func(ctx context.Context) {
			_ = p.advance(ctx, next, state == marker, reader) // What fails here fails again when it is read.
		})
		return
	case state.step() == expectedOnce && recent:
		expect = expectedTwice
	}
	follower := &table.slot(next).prefetch
	if was := follower.Load(); prefetchState(was).step() < queued {
		follower.CompareAndSwap(was, uint32(now|expect))
	}
}

// A candidate is a file of a window.
type candidate struct {
	slot     uint32
	position int64
	file     node.File
	size     int64
	path     string // from the root
}

// advance prefetches the two windows from a slot on, or only the second.
func (p *prefetcher) advance(ctx context.Context, first uint32, skipFirst bool, reader uint32) (err error) {
	table := p.server.table
	_, at := table.peek(first)
	files, next := p.window(ctx, nil, first, at.parent)
	if skipFirst {
		files = files[:0]
	}
	if next != 0 {
		table.slot(next).prefetch.Store(uint32(marker))
		files, _ = p.window(ctx, files, table.slot(next).next.Load(), at.parent)
	}
	files, err = p.withPaths(ctx, files, at.parent)
	if err != nil || len(files) == 0 {
		return err
	}
	mount := openOwnMount(p.server.point, reader)
	defer mount.close()
	for _, c := range files {
		table.slot(c.slot).prefetch.Store(uint32(queued))
	}
	defer func() {
		for i := 0; err != nil && i < len(files); i++ {
			table.slot(files[i].slot).prefetch.CompareAndSwap(uint32(queued), uint32(idle))
		}
	}()
	load := func(i int) error {
		if prefetchState(table.slot(files[i].slot).prefetch.Load()) != queued {
			return nil // The reader was first.
		}
		if err := files[i].prepare(ctx, p.server.tree.Runtime); err != nil {
			return err
		}
		return mount.willNeed(files[i].path, files[i].size)
	}
	if content, err := files[0].file.Content(ctx); err == nil && mayTakeLong(content) {
		return workers.UntilError(ctx, len(files), workers.CPU, load)
	}
	for i := 0; i < len(files) && err == nil; i++ {
		err = cmp.Or(ctx.Err(), load(i))
	}
	if err == nil { // Only these files cost little to read again.
		for _, c := range p.trail.add(files, p.server.tree.Cache.Budget()) {
			_ = mount.dontNeed(c.path) // only advice
		}
	}
	return err
}

// window appends the files of the window that begins at a slot, and returns the slot after it.
func (p *prefetcher) window(ctx context.Context, files []candidate, number, dir uint32) ([]candidate, uint32) {
	table := p.server.table
	for count, bytes := 0, int64(0); number != 0 && count < windowFiles; count++ {
		n, at := table.peek(number)
		file, ok := n.(node.File)
		if !ok || at.parent != dir {
			return files, 0 // forgotten since it was listed
		}
		attr, err := file.Attr(ctx)
		if bytes += attr.Size; err != nil || bytes > windowBytes || attr.Size >= longFile {
			break
		}
		files = append(files, candidate{slot: number, position: at.position, file: file, size: attr.Size})
		number = table.slot(number).next.Load()
	}
	return files, number
}

// withPaths lists their directory again for the names of files, and returns those that it found.
func (p *prefetcher) withPaths(ctx context.Context, files []candidate, number uint32) ([]candidate, error) {
	n, _ := p.server.table.peek(number)
	dir, isDir := n.(node.Dir)
	dirPath, known := p.server.table.dirPath(number)
	if !isDir || !known || len(files) == 0 {
		return nil, nil
	}
	position, named := files[0].position, 0
	err := dir.List(ctx, position, func(entry node.Entry) bool {
		if position == files[named].position {
			files[named].path = filepath.Join(dirPath, entry.Name)
			named++
		}
		position = entry.Next
		return named < len(files) && position <= files[named].position
	})
	return files[:named], err
}

func mayTakeLong(content source.Source) bool {
	traits := source.TraitsOf(content)
	return traits.Remote || traits.Decoded != ""
}

// prepare brings what may take long into our own cache. The kernel would ask for a whole
// window at once, and a reader that waits for a page of our asking could not be freed by a signal.
func (c candidate) prepare(ctx context.Context, rt *resources.Runtime) error {
	content, err := c.file.Content(ctx)
	if err != nil || !mayTakeLong(content) {
		return err
	}
	r, err := borrow(ctx, rt, c.file, 0, c.size, nil)
	if err == nil {
		r.Done()
	}
	return err
}
