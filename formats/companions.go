package formats

import (
	"context"
	"sync"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// companions gathers the origin of the files that a format opens through its
// Input.Dir while it describes a dataset, such as headers and part files.
type companions struct {
	mu     sync.Mutex
	origin source.Origin
}

func (c *companions) include(origin source.Origin) source.Origin {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.origin = c.origin.With(origin)
	return c.origin
}

// A companionDir tells its companions of each file that is opened in it.
type companionDir struct {
	source.Dir
	opened *companions
}

func (d companionDir) Open(ctx context.Context, path string) (source.Source, error) {
	file, err := d.Dir.Open(ctx, path)
	if err == nil {
		d.opened.include(source.TraitsOf(file).Origin)
	}
	return file, err
}

func (d companionDir) Sub(ctx context.Context, path string) (source.Dir, error) {
	sub, err := d.Dir.Sub(ctx, path)
	if err != nil {
		return nil, err
	}
	return companionDir{sub, d.opened}, nil
}

// Traits implements source.Described.
func (d companionDir) Traits() source.Traits { return source.Traits{Origin: source.OriginOfDir(d.Dir)} }

// Survey implements source.Surveyed.
func (d companionDir) Survey(ctx context.Context) (source.Origin, error) {
	return source.OriginBelow(d.Dir).Resolve(ctx)
}

// Snapshot implements source.Snapshotter.
func (d companionDir) Snapshot() source.Dir { return companionDir{source.Snapshot(d.Dir), d.opened} }

// SizeBelow implements source.Sized.
func (d companionDir) SizeBelow(ctx context.Context) (int64, error) {
	return source.SizeBelow(ctx, d.Dir)
}
