// Package nodes shows datasets as a tree of directories and files, the one
// that docs/tree.md describes. Start at Open. A Tree is an io/fs.FS, and
// package fs mounts it. It is safe for concurrent use.
package nodes

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/arrayfs/arrayfs/datasets"
	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/storage/remote"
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

// Options are the flags of `arrayfs mount`. The zero value gives the defaults.
type Options = datasets.Options

// handle lets the other packages of this module call node.TreeOf, and exports nothing.
type handle = node.Handle

// A Tree is the files that some sources are shown as.
type Tree struct {
	handle
	served   node.Tree
	datasets *datasets.Opener
	env      *formats.Env
	damage   atomic.Pointer[error] // the first warning of damage
	strict   bool
	close    func()
	fields   addedFields
	// recent does for io/fs what the kernel does for a mount: it keeps a dataset
	// that NAME.d opened from being opened again for each file in it.
	recent *lru.Cache[string, node.Dir]
	// logged has the latest warnings, since a group and its child may give the same one.
	logged *lru.Cache[string, struct{}]
	// laidOut has the *datasetDir of each dataset that a source names by a path inside another. Only opening uses it.
	laidOut sync.Map
}

// Open indexes sources, which are paths, URLs, globs, brace ranges or
// NAME=SOURCE splits, and decodes nothing yet.
func Open(sources []string, options Options) (*Tree, error) {
	return OpenContext(context.Background(), sources, options)
}

// OpenContext is Open, and gives up when ctx ends. The tree that it returns does not depend on ctx.
func OpenContext(ctx context.Context, sources []string, options Options) (_ *Tree, err error) {
	t := &Tree{strict: options.Strict}
	if t.datasets, err = datasets.New(ctx, options, layout{t}, sources...); err != nil {
		return nil, err
	}
	t.recent, _ = lru.New[string, node.Dir](recentDirs) // It fails only for a size below 1.
	t.logged, _ = lru.New[string, struct{}](16 * loggedWarnings)
	t.close = sync.OnceFunc(t.datasets.Env.Close)
	t.env, t.handle = t.datasets.Env, node.NewHandle(&t.served)
	t.served = node.Tree{Runtime: t.env.Runtime, OpenInside: t.openInside, OpenBytes: t.openBytes, Hints: t.hints, Inputs: t.datasets, Export: t.export, SaveIndexes: t.saveIndexes}
	t.served.Remote = options.FollowLinks || strings.Contains(strings.Join(sources, " "), "://") // a link or a split may be a URL
	for _, location := range sources {
		t.served.Sources = append(t.served.Sources, remote.Redact(location))
	}
	err = fault.Guard(func() error {
		if options.Progress != nil {
			defer t.env.Meter.Watch(options.Progress)()
		}
		defer t.laidOut.Clear()
		if err := t.fields.open(ctx, t.datasets, options.Samples); err != nil {
			return err
		}
		ds, err := t.datasets.Open(ctx, sources)
		if err != nil {
			return err
		}
		var size lazy.Value[int64]
		t.served.Size = func(ctx context.Context) (int64, error) {
			return size.Get(ctx, func(ctx context.Context) (int64, error) { return formats.StoredSizeOf(ctx, ds) })
		}
		if t.served.Root, err = t.showSources(ctx, ds); err != nil {
			return err
		}
		return t.fields.check(ctx, ds, t.served.Root)
	})
	if damage := t.damage.Load(); err == nil && damage != nil {
		err = t.refuseDamage([]error{*damage})
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Close cancels all work on the tree, waits for it, and gives up its memory, descriptors
// and mappings. Later calls, on its open files too, give fs.ErrClosed. Unmount first.
func (t *Tree) Close() error {
	t.close()
	return nil
}
