// Package nodes shows datasets as a tree of directories and files, the one
// that docs/tree.md describes. Start at Open. A Tree is an io/fs.FS, and
// package fs mounts it. It is safe for concurrent use.
package nodes

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/all"
	"github.com/arrayfs/arrayfs/internal/cache"
	"github.com/arrayfs/arrayfs/internal/cachedir"
	"github.com/arrayfs/arrayfs/internal/diskcache"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/index"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/progress"
	"github.com/arrayfs/arrayfs/internal/remote"
	"github.com/arrayfs/arrayfs/internal/source"
	"github.com/arrayfs/arrayfs/internal/spec"
	"github.com/arrayfs/arrayfs/internal/stream"
)

// The kinds of error, for errors.Is. What is missing is fs.ErrNotExist.
var (
	// ErrDamaged marks a source that is cut short, corrupt, or changed since it was opened.
	ErrDamaged = fault.ErrDamaged
	// ErrUnsupported marks a source that is unknown, or past a limit.
	ErrUnsupported = fault.ErrUnsupported
	// ErrUsage marks options that do not fit each other or the source.
	ErrUsage = fault.ErrUsage
)

// A Tree is the files that some sources are shown as.
type Tree struct {
	options Options
	env     *formats.Env
	local   *source.Local
	served  node.Tree
	damage  atomic.Pointer[error] // the first warning of damage
	recent  recentDirs
}

// Open indexes sources, which are paths, URLs, globs, brace ranges or
// NAME=SOURCE splits, and decodes nothing yet.
func Open(sources []string, options Options) (*Tree, error) { return open(sources, options, false) }

// Index saves the indexes of sources in options.IndexDir, in a form that is
// valid on any machine. It returns how many files they describe.
func Index(sources []string, options Options) (int, error) {
	if options.IndexDir == "" || remote.IsURL(options.IndexDir) {
		return 0, fault.Usagef("--index-dir must name a local directory; copy it to a URL afterwards")
	}
	t, err := open(sources, options, true)
	if err != nil {
		return 0, err
	}
	defer t.Close()
	if err := openSplitsOf(t.served.Root); err != nil {
		return 0, err
	}
	return t.env.Indexes.Commit()
}

// openSplitsOf opens the children of a group, such as a TFDS folder, that wait to be entered.
func openSplitsOf(root node.Dir) (err error) {
	listErr := root.List(0, func(entry node.Entry) bool {
		if dir, ok := entry.Node.(node.Dir); ok {
			_, err = node.Resolve(dir)
		}
		return err == nil
	})
	return cmp.Or(listErr, err)
}

func open(sources []string, options Options, portable bool) (*Tree, error) {
	if len(sources) == 0 {
		return nil, fault.Usagef("name at least one source")
	}
	if err := options.check(); err != nil {
		return nil, err
	}
	t := &Tree{options: options}
	t.local = source.NewLocal(source.LocalOptions{IO: source.IO(options.IO), FollowLinks: options.FollowLinks, MountPoint: options.MountPoint})
	err := fault.Guard(func() (err error) {
		if t.env, err = t.newEnv(portable); err != nil {
			return err
		}
		t.served = node.Tree{OpenInside: t.openInside, Cache: t.env.Cache, Log: t.env.Log}
		t.served.Remote = options.FollowLinks || strings.Contains(strings.Join(sources, " "), "://") // a link or a split may be a URL
		for _, location := range sources {
			t.served.Sources = append(t.served.Sources, remote.Redact(location))
		}
		if options.Progress != nil {
			defer t.env.Meter.Watch(options.Progress)()
		}
		t.served.Root, err = t.openRoot(sources)
		return err
	})
	if damage := t.damage.Load(); err == nil && options.Strict && damage != nil {
		err = fmt.Errorf("--strict refuses a damaged source: %w", *damage)
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Tree) newEnv(portable bool) (env *formats.Env, err error) {
	o := t.options
	env = &formats.Env{
		Formats: all.Formats, Cache: cache.New(cmp.Or(o.CacheSize, cache.DefaultBudget())), Log: o.logger(), Meter: new(progress.Meter),
		IgnoreZeros: o.IgnoreZeros, FollowLinks: o.FollowLinks,
	}
	if env.Raw, err = o.rawLayout(); err != nil {
		return nil, err
	}
	env.Cache.SpillTo(cachedir.Blocks()) // the temporary directory may be memory
	var disk *diskcache.Cache
	if dir := cachedir.Blocks(); dir != "" && o.DiskCacheSize >= 0 {
		disk = diskcache.New(dir, cmp.Or(o.DiskCacheSize, diskcache.DefaultLimit), env.Log)
	}
	env.Store = remote.NewStore(remote.Options{
		Cache: env.Cache, Disk: disk, Log: env.Log, EndpointURL: o.EndpointURL, NoSignRequest: o.NoSignRequest, Timeout: o.RemoteTimeout,
	}, t.local)
	if env.Indexes, err = t.newIndexStore(env, portable); err != nil {
		return nil, err
	}
	env.Streams = stream.NewStore(stream.Options{Cache: env.Cache, Indexes: env.Indexes, Disk: disk, Log: env.Log, Meter: env.Meter})
	if o.Spec != "" {
		place, err := env.Store.Locate(o.Spec)
		if err != nil || place.File == nil {
			return nil, fault.Usagef("--spec: %v", cmp.Or(err, fmt.Errorf("%s is a directory", place.Base)))
		}
		if env.Spec, err = spec.Parse(place.File); err != nil {
			return nil, err
		}
	}
	return env, nil
}

func (t *Tree) newIndexStore(env *formats.Env, portable bool) (*index.Store, error) {
	if t.options.NoIndexes {
		return nil, nil
	}
	options := index.Options{Dir: cachedir.Indexes(), Portable: portable, Log: env.Log}
	switch dir := t.options.IndexDir; {
	case remote.IsURL(dir):
		dir, query := remote.CutQuery(dir)
		place, err := env.Store.Locate(strings.TrimSuffix(dir, "/") + "/" + query)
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
	return index.NewStore(options), nil
}

// Close gives up the descriptors and mappings of the sources. Unmount first.
func (t *Tree) Close() error {
	t.local.Close()
	return nil
}

// Nodes is how the other packages of this module reach the tree. Its result
// has an internal type, and may change in any release.
func (t *Tree) Nodes() *node.Tree { return &t.served }
