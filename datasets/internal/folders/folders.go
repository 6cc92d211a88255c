// Package folders knows the folders that tools write, and opens each as the dataset
// that it is. A layout is a file here and a line in the table. Start at Open.
//
// A layout is recognised from listings and small files. It reads no shard until that is needed.
package folders

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/datasets/internal/card"
	"github.com/arrayfs/arrayfs/datasets/internal/listing"
	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A layout is one way to keep a dataset in a folder.
type layout struct {
	// what completes "the folder is ...".
	what string
	// find returns nil if the folder is of another layout.
	find func(*folder, context.Context) (opener, error)
}

type opener func(context.Context) (formats.Dataset, error)

// layouts are tried in order.
var layouts = []layout{
	{"a Hugging Face dataset", (*folder).findRepository},
	{"a dataset that save_to_disk wrote", (*folder).findSaved},
	{"the output of img2dataset", (*folder).findImg2dataset},
	{"a Parquet table in parts", (*folder).findParts},
	{"an LMDB database", (*folder).findLMDB},
	{"a model in shards", (*folder).findSafetensors},
	{"a Hugging Face dataset", (*folder).findCard},
	{"a dataset with a README", (*folder).findReadme},
	{"shards of several splits", (*folder).findSplits},
}

// Options are what the folders of one tree share.
type Options struct {
	Env *formats.Env
	// Config names the config of a dataset card. OnConfig is called when one is picked.
	Config   string
	OnConfig func()
	// Lazy says whether shards that are remote, or are not, open only when they are needed.
	Lazy func(remote bool) bool
	// Eager has splits opened at mounting, and not when they are entered.
	Eager bool
	// Track, unless nil, is told of every shard before any is read.
	Track func([]source.Place)
}

// A folder is one that is being opened.
type folder struct {
	Options
	*listing.Tree
	place source.Place
	// files and dirs are the names at the top, less hidden ones.
	files, dirs []string
	configs     lazy.Value[[]card.Config]
}

func newFolder(ctx context.Context, options Options, place source.Place, tree *listing.Tree) (f *folder, err error) {
	f = &folder{Options: options, Tree: tree, place: place}
	if f.files, f.dirs, err = f.Level(ctx, []string{"."}, isVisible); fault.IsTransient(err) {
		return nil, err
	}
	return f, nil // Some layouts need no listing, which a web server may refuse.
}

func isVisible(entry source.Entry) bool { return !strings.HasPrefix(entry.Name, ".") }

func (f *folder) recognise(ctx context.Context) (layout, opener, error) {
	for _, l := range layouts {
		if open, err := l.find(f, ctx); open != nil || err != nil {
			return l, open, err
		}
	}
	return layout{}, nil, nil
}

// Open returns the dataset that a directory is, or nil if it is of no layout. tree is the directory's.
// Where shards open lazily, those of any folder are one, going by their names.
func Open(ctx context.Context, options Options, place source.Place, tree *listing.Tree) (formats.Dataset, error) {
	f, err := newFolder(ctx, options, place, tree)
	if err != nil {
		return nil, err
	}
	_, open, err := f.recognise(ctx)
	if err != nil {
		return nil, err
	} else if open != nil {
		return open(ctx)
	}
	if shards := f.shardsAmong(f.files); len(shards) > 1 && f.isLazy() && !f.isRepository() {
		return f.openPlain(ctx, shards, f.unread()...)
	}
	return nil, nil
}

// maxHintDirs keeps a hint from walking through a large folder.
const maxHintDirs = 256

// Recognise says what a directory is, or "". Its only error is ErrCard.
func Recognise(ctx context.Context, env *formats.Env, place source.Place) (string, error) {
	f, err := newFolder(ctx, Options{Env: env}, place, listing.New(place.Dir, maxHintDirs))
	if err != nil {
		return "", nil
	}
	switch l, _, err := f.recognise(ctx); {
	case err == nil || errors.Is(err, fault.ErrUsage): // It lacks only --config.
		return l.what, nil
	case errors.Is(err, ErrCard):
		return "", err
	}
	return "", nil
}

// nameOf tells a person which file a path is.
func (f *folder) nameOf(name string) string {
	return strings.TrimPrefix(strings.TrimSuffix(f.Name(), "/")+"/"+name, "./")
}

func (f *folder) isLazy() bool { return f.Lazy(f.isRemote()) }

func (f *folder) isRemote() bool {
	described, ok := f.place.Dir.(source.Described)
	return ok && described.Traits().Remote
}

// isOf reports whether a file is named as one of some formats.
func (f *folder) isOf(name string, formatNames ...string) bool {
	return slices.ContainsFunc(f.Env.Formats, func(format *formats.Format) bool {
		return slices.Contains(formatNames, format.Name) && format.ClaimsStream(name)
	})
}

// maxJSON bounds a file that describes a folder.
const maxJSON = 64 << 20

// readObject returns the JSON object in a file, or nil if the file is absent or holds something else.
func (f *folder) readObject(ctx context.Context, name string) (value.Object, error) {
	if has, err := f.Has(ctx, name); !has {
		return nil, err
	}
	place, err := f.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	text, err := source.ReadAll(ctx, place.File, maxJSON)
	if err != nil {
		return nil, err
	}
	document, err := value.ParseJSON(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", place.Name(), err)
	}
	object, _ := document.(value.Object)
	return object, nil
}

// inside returns the path of a file that a description names in dir.
func (f *folder) inside(description, dir string, name value.Value) (string, error) {
	text, isText := name.(value.Text)
	if !isText || !filepath.IsLocal(string(text)) {
		return "", fault.Unsupportedf("%s: %.200s is not the name of a file in its folder", f.nameOf(description), value.Append(nil, name))
	}
	return path.Join(dir, string(text)), nil
}
