package fs

import (
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/arrayfs/arrayfs/internal/cores"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
)

// A pusher stores the next files of a listing in the kernel's cache while a
// reader walks it in order, which saves a round trip a file (the benchmark
// "in order"). The reader of pushed files is never heard of, so one file
// between two windows is left out as a marker:
//
//	read read read | window | marker | window | marker | window
//	          ^ pushes ------------------------
//	                            ^ pushes ------------------------
//
// It is thus at most two windows ahead of any reader.
type pusher struct {
	server *server
	clock  atomic.Uint32 // counts reads, to tell a recent expectation from a stale one
	busy   errgroup.Group
}

const (
	windowFiles = 128
	windowBytes = 8 << 20
	// maxPushers bounds the readers that are served ahead at one moment.
	maxPushers = 16
	maxHands   = 4
	// patience is how many reads by others may come between two of one reader.
	patience = 32
)

// A pushState is a step, and above it the clock at which an expectation was set.
type pushState uint32

const (
	idle          pushState = iota
	expectedOnce            // the file before it was just read
	expectedTwice           // and so was the one before that
	queued                  // it is about to be pushed
	marker
	readThrough // a long file whose end was read directly

	stepBits = 3
)

func (p pushState) step() pushState { return p & (1<<stepBits - 1) }

// noteRead learns that the file in a slot was read to its end.
func (p *pusher) noteRead(number uint32) {
	table := p.server.table
	held := table.slot(number)
	state, next := pushState(held.push.Swap(uint32(idle))), held.follower.Load()
	if next == 0 || state == queued {
		return
	}
	now := pushState(p.clock.Add(1) << stepBits)
	recent := (now-(state-state.step()))>>stepBits <= patience
	expect := expectedOnce
	switch {
	case state == marker || state.step() == expectedTwice && recent:
		p.start(next, state == marker)
		return
	case state.step() == expectedOnce && recent:
		expect = expectedTwice
	}
	follower := &table.slot(next).push
	if was := follower.Load(); pushState(was).step() < queued {
		follower.CompareAndSwap(was, uint32(now|expect))
	}
}

// start pushes on another goroutine: a store waits for pages that a read in
// progress has locked, so inside a handler it could wait for itself.
func (p *pusher) start(next uint32, firstIsPushed bool) {
	p.busy.TryGo(func() error {
		// Whatever fails here fails again when it is read, and is reported then.
		_ = fault.Guard(func() error { return p.advance(next, firstIsPushed) })
		return nil
	})
}

// A candidate is a file of a window.
type candidate struct {
	id   uint64
	file node.File
	size int64
}

func (p *pusher) advance(next uint32, firstIsPushed bool) error {
	table := p.server.table
	files, next := p.window(nil, next)
	if firstIsPushed {
		files = files[:0]
	}
	if next != 0 {
		table.slot(next).push.Store(uint32(marker))
		files, _ = p.window(files, table.slot(next).follower.Load())
	}
	for _, c := range files {
		table.get(c.id).push.Store(uint32(queued))
	}
	// Storing a file takes longer than reading it, so it takes several hands to stay ahead.
	var taken atomic.Int32
	var hands errgroup.Group
	for range min(cores.Count, maxHands) {
		hands.Go(func() (err error) {
			for i := int(taken.Add(1)) - 1; i < len(files); i = int(taken.Add(1)) - 1 {
				if c := files[i]; table.get(c.id).push.CompareAndSwap(uint32(queued), uint32(idle)) && err == nil {
					err = fault.Guard(func() error { return p.store(c) })
				}
			}
			return err
		})
	}
	return hands.Wait()
}

// window appends the files of the window that begins at a slot, and returns the slot after it.
func (p *pusher) window(files []candidate, number uint32) ([]candidate, uint32) {
	table := p.server.table
	for count, bytes := 0, int64(0); number != 0 && count < windowFiles; count++ {
		id, n := table.peek(number)
		file, ok := n.(node.File)
		if !ok {
			return files, 0 // forgotten since it was listed
		}
		attr, err := file.Attr()
		if bytes += attr.Size; err != nil || bytes > windowBytes || attr.Size >= longFile {
			break
		}
		files = append(files, candidate{id, file, attr.Size})
		number = table.slot(number).follower.Load()
	}
	return files, number
}

func (p *pusher) store(c candidate) error {
	r, err := borrow(c.file, 0, c.size, nil)
	if err != nil {
		return err
	}
	defer r.release()
	p.server.books.served(r)
	// The kernel trusts only pages that one store fills, so the bytes go in one piece.
	return r.loan.Whole(func(content []byte) error {
		p.server.kernel.InodeNotifyStoreCache(c.id, 0, content)
		return nil
	})
}
