// Package datasets turns what the user names into one formats.Dataset. It finds
// the sources, joins shards, groups splits, stacks and shapes arrays, and knows
// which folders are datasets. Start at New and Opener.Open.
//
// The option types are for users of package nodes. All else is built on internal
// types, and may change in any release.
package datasets

import (
	"context"
	"errors"
	"io/fs"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/datasets/stack"
	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/cachedir"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// insideSuffix, added to a name, opens that file or directory as a dataset.
const insideSuffix = ".d"

// An Opener opens the datasets of one tree. After Open it is safe for concurrent use.
type Opener struct {
	// Env is what those datasets share. Closing its Runtime ends them all.
	Env *formats.Env
	// SpecOrigin is the origin of the --spec file, which shapes all records.
	SpecOrigin source.Origin

	options Options
	layout  Layout
	local   *source.Local
	inputs  inputs
	// configUsed is set once a dataset card has been asked for Options.Config.
	configUsed atomic.Bool
}

// A Layout knows the paths inside a dataset, which a source such as
// scan.h5.d/entry/data goes on to name. Package nodes supplies it.
type Layout interface {
	// Glob returns the places that a path or a pattern leads to inside ds, which container was opened as.
	Glob(ctx context.Context, container source.Place, ds formats.Dataset, pattern string) ([]source.Place, error)
}

// A LayoutDir is a source.Dir that a Layout made.
type LayoutDir interface {
	// Dataset returns the dataset whose top directory this is, or nil.
	Dataset(ctx context.Context) (formats.Dataset, error)
}

// Files is what Open returns for sources that are not one dataset, such as a plain folder.
type Files struct {
	formats.Header
	Places []source.Place
}

// New checks options and starts the runtime. The caller closes Env.Runtime.
// Only the hosts of sources get the headers of --header-file.
func New(ctx context.Context, options Options, layout Layout, sources ...string) (*Opener, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	o := &Opener{options: options, layout: layout}
	runtime := resources.New(resources.Options{CacheSize: options.Cache.Size, SpillDir: cachedir.Blocks(), Log: options.Log})
	o.local = source.NewLocal(source.LocalOptions{
		IO: source.IO(options.IO), FollowLinks: options.FollowLinks, MountPoint: options.MountPoint, TrackFiles: options.command.TrackFiles,
		Workers: runtime.Workers,
	})
	runtime.OnClose(o.local.Close)
	err := fault.Guard(func() (err error) {
		o.Env, err = o.newEnv(ctx, runtime, sources)
		return err
	})
	if err != nil {
		runtime.Close()
		return nil, err
	}
	return o, nil
}

// OpenInside returns the dataset that NAME.d stands for, where place is NAME.
// For a file that is no dataset the error is fs.ErrNotExist.
func (o *Opener) OpenInside(ctx context.Context, place source.Place) (formats.Dataset, error) {
	ds, err := o.openPlace(ctx, place, "")
	if place.File == nil && errors.Is(err, formats.ErrUnknown) {
		ds, err = o.openFolder(ctx, place)
	} else if errors.Is(err, formats.ErrUnknown) {
		return nil, fault.Missingf("%w", err)
	}
	if errors.Is(err, fs.ErrNotExist) { // A companion file is missing, and not NAME.d itself.
		return nil, fault.Unsupportedf("%s", err.Error())
	}
	return ds, err
}

// openPlace is Env.Open, except that a dataset's directory in a Layout is that dataset.
func (o *Opener) openPlace(ctx context.Context, place source.Place, format string) (formats.Dataset, error) {
	if ds, err := shownAt(ctx, place); ds != nil || err != nil {
		return ds, err
	}
	return o.Env.Open(ctx, formats.Input{Place: place}, format)
}

func (o *Opener) openAs(format string) stack.Opener {
	return func(ctx context.Context, place source.Place) (formats.Dataset, error) {
		return o.openPlace(ctx, place, format)
	}
}

// shownAt returns the dataset whose top directory in a Layout is place, or nil.
func shownAt(ctx context.Context, place source.Place) (formats.Dataset, error) {
	if dir, ok := place.Dir.(LayoutDir); ok && place.File == nil {
		return dir.Dataset(ctx)
	}
	return nil, nil
}

// SaveIndexes writes the portable indexes of all that has been opened, and returns
// how many files they describe. It needs CommandOptions.PortableIndexes.
func (o *Opener) SaveIndexes(ctx context.Context) (int, error) { return o.Env.Indexes.Commit(ctx) }

// OriginOf returns the origin of the places' files, and of their directories themselves.
func OriginOf(places ...source.Place) (origin source.Origin) {
	for _, place := range places {
		if place.File != nil {
			origin = origin.With(place.Origin())
		} else {
			origin = origin.With(source.OriginOfDir(place.Dir))
		}
	}
	return origin
}
