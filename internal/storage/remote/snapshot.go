package remote

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// maxWitnesses bounds the directories of a snapshot that have their own witness.
const maxWitnesses = 1 << 16

// A witness is a file that was seen in a directory. A server answers 404 just
// the same for a whole dataset that is gone, so a name counts as absent only if
// the witness is still there afterwards.
type witness struct {
	file *object

	mu      sync.Mutex // held during a request
	asked   time.Time
	current backend.Version
	err     error
}

// ask returns the file's version as of now. Callers that come while a request
// is open share the next one.
func (w *witness) ask(ctx context.Context) (backend.Version, error) {
	called := time.Now()
	w.mu.Lock()
	defer w.mu.Unlock()
	// Those who waited for a request that failed do not each wait for another.
	if !w.asked.After(called) {
		w.asked = time.Now()
		if w.current, w.err = w.file.client.currentVersion(ctx, w.file); fault.IsTransient(w.err) {
			w.asked = time.Now()
		}
	}
	return w.current, w.err
}

// A snapshot holds a directory and all below it to the moment when a dataset was opened.
type snapshot struct {
	of    *dir
	taken time.Time
	// first is the first file that was opened, which is the dataset's metadata.
	first atomic.Pointer[witness]
	// timeless is set once Last-Modified has been seen to move with no change.
	timeless atomic.Bool

	mu        sync.Mutex
	witnesses map[string]*witness // by directory
}

// Snapshot implements source.Snapshotter.
func (d *dir) Snapshot() source.Dir {
	if d.snapshot != nil {
		return d
	}
	return &dir{client: d.client, at: d.at, snapshot: &snapshot{of: d, taken: time.Now(), witnesses: map[string]*witness{}}}
}

// admit notes a file that was opened, and refuses one that is newer than the snapshot.
func (d *dir) admit(ctx context.Context, file *object) error {
	s := d.snapshot
	if s == nil {
		if d.witness.Load() == nil {
			d.witness.CompareAndSwap(nil, &witness{file: file})
		}
		return nil
	}
	w := &witness{file: file}
	if !s.first.CompareAndSwap(nil, w) && s.predates(file.version) {
		first := s.first.Load()
		current, err := first.confirm(ctx)
		if err != nil {
			return err
		}
		if current.Modified.Equal(first.file.version.Modified) {
			return fault.Transientf("%s: it was written after its dataset was opened; mount it again", file.Name())
		}
		s.timeless.Store(true)
	}
	parent := file.at.join("..", true).id()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.witnesses[parent] == nil && len(s.witnesses) < maxWitnesses {
		s.witnesses[parent] = w
	}
	return nil
}

// predates reports whether v was written after the snapshot was taken. It
// compares times of the server's clock only, and ignores one in the future.
func (s *snapshot) predates(v backend.Version) bool {
	first := s.first.Load().file
	if first.version.Seen.IsZero() || v.Modified.Sub(v.Seen) >= backend.Settling || s.timeless.Load() {
		return false
	}
	return v.Modified.After(first.version.Seen.Add(max(s.taken.Sub(first.seen), 0)))
}

// nearest returns the witness of a directory or of the closest one above it, or nil.
func (s *snapshot) nearest(at address) *witness {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, below := at.id(), ""; id != below; id, below = at.id(), id {
		if w := s.witnesses[id]; w != nil {
			return w
		}
		at = at.join("..", true)
	}
	return s.first.Load()
}

// confirm fails unless the witness is unchanged.
func (w *witness) confirm(ctx context.Context) (backend.Version, error) {
	current, err := w.ask(ctx)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !w.file.version.Same(current) {
		return current, fault.Transientf("%s: it was replaced or deleted after it was opened, so the rest of its dataset cannot be trusted; mount it again", w.file.Name())
	}
	return current, err
}

// vouch fails unless what the server has just said about a directory in d, such
// as that it lacks a name, was said about the directory that was opened.
func (d *dir) vouch(ctx context.Context, in address) error {
	if d.snapshot != nil {
		if w := d.snapshot.nearest(in); w != nil {
			_, err := w.confirm(ctx)
			return err
		}
		return nil
	}
	w := d.witness.Load()
	if w == nil {
		return nil
	}
	// Outside a snapshot files may come and go, as long as the directory stays.
	if _, err := w.ask(ctx); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	switch found, err := d.holdsAny(ctx); {
	case found:
		d.witness.CompareAndSwap(w, nil)
		return nil
	case fault.IsTransient(err):
		return err
	}
	return d.gone()
}

func (d *dir) gone() error {
	return fault.Transientf("%s: the server no longer has this directory; mount it again", d.Name())
}

// proven returns err, unless it is an absence from a directory that d cannot vouch for.
func (d *dir) proven(ctx context.Context, in address, err error) error {
	if errors.Is(err, fs.ErrNotExist) && !errors.Is(err, backend.ErrDirectory) {
		if doubt := d.vouch(ctx, in); doubt != nil {
			return doubt
		}
	}
	return err
}
