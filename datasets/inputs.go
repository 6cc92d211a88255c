package datasets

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

// inputs is what a tree remembers of its sources under CommandOptions.TrackFiles.
type inputs struct {
	mu sync.Mutex
	// openers give the datasets that may name more files than opening them reads.
	openers []func(context.Context) (formats.Dataset, error)
	// remoteKeys has the version of each remote source, or "" where its server gives none.
	remoteKeys []string
	openedAll  sync.Once
}

// trackRemote remembers the versions of places that are not local files.
func (o *Opener) trackRemote(places []source.Place) {
	if !o.options.command.TrackFiles {
		return
	}
	o.inputs.mu.Lock()
	defer o.inputs.mu.Unlock()
	for _, place := range places {
		if source.TraitsOf(place.File).Remote {
			o.inputs.remoteKeys = append(o.inputs.remoteKeys, source.KeyOf(place.File))
		}
	}
}

// track remembers what places were opened as. ds is nil where they are mirrored.
func (o *Opener) track(places []source.Place, ds formats.Dataset) {
	if !o.options.command.TrackFiles {
		return
	}
	o.inputs.mu.Lock()
	defer o.inputs.mu.Unlock()
	_, isLocalDir := places[0].Dir.(source.Linked)
	switch {
	case ds == nil:
		for _, place := range places {
			if place.File == nil {
				o.local.TrackMirror(place.Dir)
			} else {
				o.inputs.openers = append(o.inputs.openers, func(ctx context.Context) (formats.Dataset, error) { return o.openPlace(ctx, place, "") })
			}
		}
	case isLocalDir && len(places) == 1 && places[0].File == nil && !o.options.Join.Stack && !o.options.Join.Concat:
		// A store's files are known by its directory.
	case !source.TraitsOf(places[0].File).Remote || len(places) > 1 || o.options.FollowLinks:
		o.inputs.openers = append(o.inputs.openers, func(context.Context) (formats.Dataset, error) { return ds, nil })
	}
}

// openAll has every dataset open the files that it would otherwise open only when they are read.
func (o *Opener) openAll() error {
	return o.Env.Do(func(ctx context.Context) error {
		o.inputs.openedAll.Do(func() {
			seen := map[string]bool{}
			for _, open := range o.inputs.openers {
				openParts(ctx, open, seen, 0)
			}
		})
		return ctx.Err() // It ends only when the runtime is closed, and so for good.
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
			if depth == formats.MaxGroupDepth || ds.ID != "" && seen[ds.ID] {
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
// yet, or lies in a directory that is a dataset. Uses needs CommandOptions.TrackFiles.
func (o *Opener) Uses(path string) bool {
	if info, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) && (err != nil || !info.IsDir()) {
		if o.openAll() != nil {
			return true // It cannot be ruled out.
		}
	}
	return o.local.Uses(path)
}

// StopTracking ends the cost of CommandOptions.TrackFiles, for a tree that is served for long.
func (o *Opener) StopTracking() { o.local.StopTracking() }

// Version differs whenever a source that has been opened does. It is "" if that cannot be told.
func (o *Opener) Version() string {
	o.inputs.mu.Lock()
	defer o.inputs.mu.Unlock()
	if slices.Contains(o.inputs.remoteKeys, "") {
		return ""
	}
	slices.Sort(o.inputs.remoteKeys)
	return o.local.Version() + "\n" + strings.Join(o.inputs.remoteKeys, "\n")
}

// ChangedSince reports whether any local file that the tree is made of has changed since then.
func (o *Opener) ChangedSince(then time.Time) bool {
	return o.openAll() != nil || o.local.ChangedSince(then)
}
