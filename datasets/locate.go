package datasets

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/names/braces"
	"github.com/arrayfs/arrayfs/internal/names/glob"
	"github.com/arrayfs/arrayfs/internal/names/natural"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/remote"
	"github.com/arrayfs/arrayfs/internal/storage/remote/web"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

func inParallel[In, Out any](ctx context.Context, inputs []In, work func(context.Context, In) (Out, error)) ([]Out, error) {
	outputs := make([]Out, len(inputs))
	return outputs, workers.UntilError(ctx, len(inputs), workers.Network, func(i int) (err error) {
		outputs[i], err = work(ctx, inputs[i])
		return err
	})
}

// exists reports whether a local file has exactly that name, which then means nothing else.
func (o *Opener) exists(ctx context.Context, location string) bool {
	if remote.IsURL(location) {
		return false
	}
	_, err := o.Env.Store.Locate(ctx, location)
	return !errors.Is(err, fs.ErrNotExist)
}

// located is what one source stands for.
type located struct {
	places []source.Place
	// isPattern is set where the source could stand for several places.
	isPattern bool
	// globs are the source's patterns for base names.
	globs []string
}

// locate finds the places that a source stands for.
func (o *Opener) locate(ctx context.Context, location string) (located, error) {
	names, err := o.expand(ctx, location)
	if err != nil {
		return located{}, err
	}
	var globs []string
	for _, name := range names {
		if o.isGlob(ctx, name) {
			globs = append(globs, path.Base(name))
		}
	}
	found, err := inParallel(ctx, names, o.locateThroughTree)
	return located{slices.Concat(found...), names[0] != location || globs != nil, globs}, err
}

// expand returns the names in a source's lists and brace ranges.
func (o *Opener) expand(ctx context.Context, location string) (names []string, err error) {
	if !strings.Contains(location, "{") && !strings.Contains(location, "::") || o.exists(ctx, location) {
		return []string{location}, nil
	}
	if names, err = braces.ExpandLists(location); err != nil {
		return nil, fault.Usagef("%s: %w", remote.Redact(location), err)
	}
	return names, nil
}

// headersFor returns the headers of --header-file for the servers that sources name.
func (o *Opener) headersFor(sources []string) (map[string]http.Header, error) {
	if o.options.Remote.HeaderFile == "" {
		return nil, nil
	}
	var locations []string
	for _, location := range sources {
		if parts := splitForm.FindStringSubmatch(location); parts != nil {
			location = parts[2]
		}
		names, err := braces.ExpandLists(location)
		if err != nil {
			names = []string{location} // Opening it gives the error.
		}
		locations = append(locations, names...)
	}
	return web.HeadersFor(o.options.Remote.HeaderFile, locations)
}

func (o *Opener) isGlob(ctx context.Context, location string) bool {
	return !strings.HasPrefix(location, "http://") && !strings.HasPrefix(location, "https://") &&
		glob.IsPattern(location) && !o.exists(ctx, location)
}

var insideMark = regexp.MustCompile(`[^/]\.d(/|$)`)

// locateThroughTree follows a path that may go on inside a dataset: scan.h5.d/entry/data.
func (o *Opener) locateThroughTree(ctx context.Context, location string) ([]source.Place, error) {
	whole, query := remote.CutQuery(location)
	for _, mark := range insideMark.FindAllStringIndex(whole, -1) {
		outer, rest := whole[:mark[0]+1], whole[mark[1]:]
		if o.exists(ctx, outer+insideSuffix) {
			continue
		}
		containers, err := o.locateInStore(ctx, outer+query)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		found, err := inParallel(ctx, containers, func(ctx context.Context, container source.Place) ([]source.Place, error) {
			ds, err := o.OpenInside(ctx, container)
			if err != nil {
				return nil, err
			}
			o.track([]source.Place{container}, ds)
			return o.layout.Glob(ctx, container, ds, strings.TrimLeft(rest, "/"))
		})
		return slices.Concat(found...), err
	}
	places, err := o.locateInStore(ctx, location)
	if errors.Is(err, syscall.ENOTDIR) {
		err = fmt.Errorf("%w; to look inside a file, add .d to its name, as in scan.h5.d/entry", err)
	}
	return places, err
}

func (o *Opener) locateInStore(ctx context.Context, location string) ([]source.Place, error) {
	if !o.isGlob(ctx, location) {
		place, err := o.Env.Store.Locate(ctx, location)
		if name, _ := remote.CutQuery(location); errors.Is(err, fs.ErrNotExist) && remote.IsURL(name) && strings.Contains(name, "*") {
			err = fmt.Errorf("%w; wildcards do not work over HTTP, but a range such as {000..146} does", err)
		}
		o.trackRemote([]source.Place{place})
		return []source.Place{place}, err
	}
	places, err := o.Env.Store.Glob(ctx, location)
	o.trackRemote(places)
	if err == nil && len(places) == 0 {
		err = fault.Missingf("%s: no file matches this pattern", remote.Redact(location))
	}
	slices.SortFunc(places, func(a, b source.Place) int { return natural.Compare(a.Name(), b.Name()) })
	return places, err
}
