package nodes

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// inputs is what a tree remembers of its sources under Options.TrackFiles.
type inputs struct {
	mu sync.Mutex
	// openers give the datasets that may name more files than opening them reads.
	openers []func(context.Context) (formats.Dataset, error)
	// remoteKeys has the version of each remote source, or "" where its server gives none.
	remoteKeys []string
	openedAll  sync.Once
}

// trackRemote remembers the versions of places that are not local files.
func (t *Tree) trackRemote(places []source.Place) {
	if !t.options.TrackFiles {
		return
	}
	t.inputs.mu.Lock()
	defer t.inputs.mu.Unlock()
	for _, place := range places {
		if source.TraitsOf(place.File).Remote {
			t.inputs.remoteKeys = append(t.inputs.remoteKeys, source.KeyOf(place.File))
		}
	}
}

// track remembers what places were opened as. ds is nil where they are mirrored.
func (t *Tree) track(places []source.Place, ds formats.Dataset) {
	if !t.options.TrackFiles {
		return
	}
	t.inputs.mu.Lock()
	defer t.inputs.mu.Unlock()
	_, isLocalDir := places[0].Dir.(source.Linked)
	switch {
	case ds == nil:
		for _, place := range places {
			if place.File == nil {
				t.local.TrackMirror(place.Dir)
			} else {
				t.inputs.openers = append(t.inputs.openers, func(ctx context.Context) (formats.Dataset, error) { return t.openPlace(ctx, place, "") })
			}
		}
	case isLocalDir && len(places) == 1 && places[0].File == nil && !t.options.Stack && !t.options.Concat:
		// A store's files are known by its directory.
	case !source.TraitsOf(places[0].File).Remote || len(places) > 1 || t.options.FollowLinks:
		t.inputs.openers = append(t.inputs.openers, func(context.Context) (formats.Dataset, error) { return ds, nil })
	}
}

// openAll has every dataset open the files that it would otherwise open only when they are read.
func (t *Tree) openAll(ctx context.Context) {
	t.inputs.openedAll.Do(func() {
		seen := map[string]bool{}
		for _, open := range t.inputs.openers {
			openParts(ctx, open, seen, 0)
		}
	})
}

// openParts passes over errors, since what cannot be opened gives no data either.
func openParts(ctx context.Context, open func(context.Context) (formats.Dataset, error), seen map[string]bool, depth int) {
	_ = fault.Guard(func() error {
		ds, err := open(ctx)
		if err != nil {
			return err
		}
		_, err = formats.OriginOf(ds).Resolve(ctx)
		switch ds := ds.(type) {
		case *formats.Array:
			if ds.Corrections != nil {
				_, err = ds.Corrections(ctx)
			}
		case *formats.Group:
			if depth == maxGroupDepth || ds.ID != "" && seen[ds.ID] {
				return nil
			}
			seen[ds.ID] = true
			var names []string
			names, err = ds.Names(ctx)
			for _, name := range names {
				openParts(ctx, func(ctx context.Context) (formats.Dataset, error) { return ds.Child(ctx, name) }, seen, depth+1)
			}
		}
		return err
	})
}

// Uses reports whether writing to a local path would change what the tree is made
// of: it is one of those files under any name, even one that has not been read
// yet, or lies in a directory that is a dataset. Uses needs Options.TrackFiles.
func (t *Tree) Uses(ctx context.Context, path string) bool {
	if info, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) && (err != nil || !info.IsDir()) {
		t.openAll(ctx)
	}
	return t.local.Uses(ctx, path)
}

// StopTracking ends the cost of Options.TrackFiles, for a tree that is served for long.
func (t *Tree) StopTracking() { t.local.StopTracking() }

// version differs whenever a source that has been opened does. It is "" if that cannot be told.
func (t *Tree) version() string {
	t.inputs.mu.Lock()
	defer t.inputs.mu.Unlock()
	if slices.Contains(t.inputs.remoteKeys, "") {
		return ""
	}
	slices.Sort(t.inputs.remoteKeys)
	return t.local.Version() + "\n" + strings.Join(t.inputs.remoteKeys, "\n")
}

// changedSince reports whether any local file that the tree is made of has changed since then.
func (t *Tree) changedSince(ctx context.Context, then time.Time) bool {
	t.openAll(ctx)
	return t.local.ChangedSince(then)
}
