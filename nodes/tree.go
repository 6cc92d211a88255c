// Package nodes shows datasets as a tree of directories and files, the one
// that docs/tree.md describes. Start at Open. A Tree is an io/fs.FS, and
// package fs mounts it. It is safe for concurrent use.
package nodes

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/cachedir"
	"github.com/arrayfs/arrayfs/internal/storage/remote"
	"github.com/arrayfs/arrayfs/internal/storage/source"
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
	runtime *resources.Runtime
	env     *formats.Env
	local   *source.Local
	served  node.Tree
	damage  atomic.Pointer[error] // the first warning of damage
	recent  recentDirs
	inputs  inputs
	// specOrigin is that of the spec file, which shapes all records.
	specOrigin source.Origin
}

// Open indexes sources, which are paths, URLs, globs, brace ranges or
// NAME=SOURCE splits, and decodes nothing yet.
func Open(sources []string, options Options) (*Tree, error) {
	return open(context.Background(), sources, options, false)
}

func open(ctx context.Context, sources []string, options Options, portable bool) (*Tree, error) {
	if len(sources) == 0 {
		return nil, fault.Usagef("name at least one source")
	}
	if err := options.check(); err != nil {
		return nil, err
	}
	t := &Tree{options: options}
	t.local = source.NewLocal(source.LocalOptions{IO: source.IO(options.IO), FollowLinks: options.FollowLinks, MountPoint: options.MountPoint, TrackFiles: options.TrackFiles})
	t.runtime = resources.New(resources.Options{CacheSize: options.CacheSize, SpillDir: cachedir.Blocks(), Log: options.Log})
	t.runtime.OnClose(t.local.Close)
	err := fault.Guard(func() (err error) {
		if t.env, err = t.newEnv(ctx, portable); err != nil {
			return err
		}
		t.served = node.Tree{OpenInside: t.openInside, Runtime: t.runtime}
		t.served.Remote = options.FollowLinks || strings.Contains(strings.Join(sources, " "), "://") // a link or a split may be a URL
		for _, location := range sources {
			t.served.Sources = append(t.served.Sources, remote.Redact(location))
		}
		if options.Progress != nil {
			defer t.env.Meter.Watch(options.Progress)()
		}
		t.served.Root, err = t.openRoot(ctx, sources)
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

// Close ends all work on the tree, and gives up its memory, descriptors and mappings. Unmount first.
func (t *Tree) Close() error {
	t.runtime.Close()
	return nil
}

// Nodes is how the other packages of this module reach the tree. Its result
// has an internal type, and may change in any release.
func (t *Tree) Nodes() *node.Tree { return &t.served }
