package datasets

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/names/natural"
	"github.com/arrayfs/arrayfs/internal/names/shardname"
	"github.com/arrayfs/arrayfs/internal/storage/remote"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// isLazy says whether shards that are remote, or are not, open only when they are needed.
func (o *Opener) isLazy(remote bool) bool {
	command := o.options.command
	return !command.AllShards && (o.options.Lazy || remote && command.Glance)
}

// joinLazily opens the first of places. If it is a shard, and the others are named like it, it returns
// them as shards, and else nil. find returns a place with its file, which only the first needs to have.
func (o *Opener) joinLazily(ctx context.Context, places []source.Place, find func(context.Context, int) (source.Place, error)) (formats.Dataset, error) {
	open := func(ctx context.Context, i int) (formats.Dataset, error) {
		place, err := find(ctx, i)
		if err != nil {
			return nil, err
		}
		return o.openPlace(ctx, place, o.options.Format)
	}
	ending := func(place source.Place) string { return natural.Pattern(path.Ext(place.Base)) }
	alike := !slices.ContainsFunc(places, func(place source.Place) bool { return ending(place) != ending(places[0]) })
	if !alike && o.options.Format == "" && !slices.ContainsFunc(o.Env.Formats, func(f *formats.Format) bool {
		return !slices.ContainsFunc(places, func(place source.Place) bool { return !f.ClaimsStream(place.Base) })
	}) {
		return nil, nil
	}
	first, err := open(ctx, 0)
	if errors.Is(err, formats.ErrUnknown) || err == nil && !formats.HasSamples(first) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return formats.JoinLazily(places, first, open)
}

// openURLsLazily joins shards that are named one by one, as by a brace range, and asks the
// server about none but the first. It returns nil for any other sources.
func (o *Opener) openURLsLazily(ctx context.Context, sources []string) (formats.Dataset, []source.Place, error) {
	var urls []string
	for _, location := range sources {
		names, err := o.expand(ctx, location)
		if err != nil {
			return nil, nil, err
		}
		urls = append(urls, names...)
	}
	places := make([]source.Place, len(urls))
	for i, location := range urls {
		whole, _ := remote.CutQuery(location)
		dir, base := path.Split(whole)
		if unescaped, err := url.PathUnescape(base); err == nil && strings.HasPrefix(whole, "http") {
			base = unescaped
		}
		isPart, _ := o.Env.NamedAsPart(base)
		if len(urls) == 1 || !remote.IsURL(location) || o.isGlob(ctx, location) || insideMark.MatchString(whole) ||
			!fs.ValidPath(base) || base == "." || strings.Contains(base, "/") || isPart || shardname.IsMarker(base) {
			return nil, nil, nil
		}
		places[i] = source.Place{Dir: source.MapDir(remote.Redact(dir), nil), Base: base}
	}
	find := func(ctx context.Context, i int) (source.Place, error) {
		found, err := o.locateInStore(ctx, urls[i])
		return found[0], err
	}
	first, err := find(ctx, 0)
	if err != nil || first.File == nil {
		return nil, nil, err
	}
	places[0].File = first.File
	ds, err := o.joinLazily(ctx, places, find)
	return ds, places, err
}
