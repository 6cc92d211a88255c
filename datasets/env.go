package datasets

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
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/cachedir"
	"github.com/arrayfs/arrayfs/internal/storage/diskcache"
	"github.com/arrayfs/arrayfs/internal/storage/index"
	"github.com/arrayfs/arrayfs/internal/storage/remote"
	"github.com/arrayfs/arrayfs/internal/storage/stream"
)

func (o *Opener) newEnv(ctx context.Context, runtime *resources.Runtime, sources []string) (env *formats.Env, err error) {
	options := o.options
	env = &formats.Env{
		Formats: all.Formats, Runtime: runtime,
		StopAtEndMarker: options.StopAtEndMarker, FollowLinks: options.FollowLinks, CheckFirst: options.command.CheckFirst,
	}
	if env.Raw, err = options.Raw.layout(); err != nil {
		return nil, err
	}
	var disk *diskcache.Cache
	if dir := cachedir.Blocks(); dir != "" && !options.Cache.NoDisk {
		disk = diskcache.New(dir, cmp.Or(options.Cache.DiskSize, diskcache.DefaultLimit), env.Log)
	}
	headers, err := o.headersFor(sources)
	if err != nil {
		return nil, err
	}
	env.Store = remote.NewClient(remote.Options{
		Runtime: env.Runtime, Disk: disk, Headers: headers, RequestPayer: options.Remote.RequestPayer,
		EndpointURL: options.Remote.EndpointURL, NoSignRequest: options.Remote.NoSignRequest, Timeout: options.Remote.Timeout,
	}, o.local)
	if env.Indexes, err = o.newIndexStore(ctx, env); err != nil {
		return nil, err
	}
	env.Streams = stream.NewPool(stream.Options{Runtime: env.Runtime, Indexes: env.Indexes, Disk: disk})
	if options.Spec != "" {
		place, err := env.Store.Locate(ctx, options.Spec)
		if err != nil || place.File == nil {
			return nil, fault.Usagef("--spec: %v", cmp.Or(err, fmt.Errorf("%s is a directory", place.Base)))
		}
		o.SpecOrigin.ModTime = place.Origin().ModTime // Its mode guards no data.
		if env.Spec, err = spec.Parse(ctx, place.File); err != nil {
			return nil, err
		}
	}
	return env, nil
}

func (o *Opener) newIndexStore(ctx context.Context, env *formats.Env) (*index.Store, error) {
	if o.options.Cache.NoIndexes {
		return nil, nil
	}
	options := index.Options{Dir: cachedir.Indexes(), Portable: o.options.command.PortableIndexes, Log: env.Log}
	switch dir := o.options.Cache.IndexDir; {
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
	indexes := index.NewStore(options)
	env.OnClose(indexes.Close)
	return indexes, nil
}
