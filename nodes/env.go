package nodes

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/all"
	"github.com/arrayfs/arrayfs/internal/data/spec"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/cachedir"
	"github.com/arrayfs/arrayfs/internal/storage/diskcache"
	"github.com/arrayfs/arrayfs/internal/storage/index"
	"github.com/arrayfs/arrayfs/internal/storage/remote"
	"github.com/arrayfs/arrayfs/internal/storage/stream"
)

func (t *Tree) newEnv(ctx context.Context, portable bool) (env *formats.Env, err error) {
	o := t.options
	env = &formats.Env{
		Formats: all.Formats, Runtime: t.runtime,
		StopAtEndMarker: o.StopAtEndMarker, FollowLinks: o.FollowLinks, CheckFirst: o.CheckFirst,
	}
	if env.Raw, err = o.rawLayout(); err != nil {
		return nil, err
	}
	var disk *diskcache.Cache
	if dir := cachedir.Blocks(); dir != "" && o.DiskCacheSize >= 0 {
		disk = diskcache.New(dir, cmp.Or(o.DiskCacheSize, diskcache.DefaultLimit), env.Log)
	}
	env.Store = remote.NewStore(remote.Options{
		Cache: env.Cache, Disk: disk, Log: env.Log, EndpointURL: o.EndpointURL, NoSignRequest: o.NoSignRequest, Timeout: o.RemoteTimeout,
	}, t.local)
	if env.Indexes, err = t.newIndexStore(ctx, env, portable); err != nil {
		return nil, err
	}
	env.Streams = stream.NewStore(stream.Options{Cache: env.Cache, Indexes: env.Indexes, Disk: disk, Log: env.Log, Meter: env.Meter})
	if o.Spec != "" {
		place, err := env.Store.Locate(ctx, o.Spec)
		if err != nil || place.File == nil {
			return nil, fault.Usagef("--spec: %v", cmp.Or(err, fmt.Errorf("%s is a directory", place.Base)))
		}
		t.specOrigin.ModTime = place.Origin().ModTime // Its mode guards no data.
		if env.Spec, err = spec.Parse(ctx, place.File); err != nil {
			return nil, err
		}
	}
	return env, nil
}

func (t *Tree) newIndexStore(ctx context.Context, env *formats.Env, portable bool) (*index.Store, error) {
	if t.options.NoIndexes {
		return nil, nil
	}
	options := index.Options{Dir: cachedir.Indexes(), Portable: portable, Log: env.Log}
	switch dir := t.options.IndexDir; {
	case remote.IsURL(dir):
		dir, query := remote.CutQuery(dir)
		place, err := env.Store.Locate(ctx, strings.TrimSuffix(dir, "/")+"/"+query)
		if err != nil {
			return nil, fmt.Errorf("--index-dir: %w", err)
		}
		options.Remote = place.Dir
	case dir != "":
		var err error
		if options.Dir, err = filepath.Abs(dir); err != nil { // a daemon leaves its working directory
			return nil, err
		}
	}
	return index.NewStore(ctx, options), nil
}
