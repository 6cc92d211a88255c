// Package archives gives an archive, or several shards, as a set of samples and
// as the directory files/. Start at New.
//
// A node here is a pointer to its shard and a number in that shard's table. A
// shard's table is loaded when something in the shard is first asked for.
package archives

import (
	"context"
	"encoding/binary"
	"fmt"
	"sort"

	"github.com/cespare/xxhash/v2"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/members"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/samples"
)

type tree struct {
	env    *formats.Env
	origin source.Origin
	shards []shard
	starts []int64        // the number of each shard's first sample, then the count
	union  *members.Union // nil for one shard
	fields cache.Owner    // of decompressed fields
	place  uint64         // tells these hard links from those of any other tree
	// doubtful are the shards that may hold a name which their tables lack.
	doubtful []*formats.Archive
}

type shard struct {
	*tree
	archive *formats.Archive
	number  uint32
}

// New returns the samples of parts, of which there is at least one, and the layout
// of files/. origin is that of everything that they do not store.
func New(ctx context.Context, env *formats.Env, parts []*formats.Archive, origin source.Origin) (samples.Set, node.Layout, error) {
	t := &tree{env: env, origin: origin, fields: cache.NewOwner(), shards: make([]shard, len(parts)), starts: make([]int64, len(parts)+1)}
	indexes := make([]*members.Index, len(parts))
	for i, part := range parts {
		t.shards[i], indexes[i] = shard{t, part, uint32(i)}, part.Members
		t.starts[i+1] = t.starts[i] + part.Members.Samples
		if x := part.Members; x.Damaged() || x.Partial || x.LeftOut > 0 || part.Confirm != nil {
			t.doubtful = append(t.doubtful, part)
		}
	}
	var layout node.Layout
	files, distinct := indexes[0].Files, indexes[0].DistinctStems
	if len(parts) > 1 {
		union, err := members.NewUnion(ctx, env.Indexes, indexes)
		if err != nil {
			return nil, layout, err
		}
		t.union, files, distinct = union, union.Files, union.DistinctStems
		if union.Hidden > 0 {
			layout.Warnings = append(layout.Warnings, fmt.Errorf(
				"%s: files/ shows its %s and hides that of %s; in all, %d names are hidden there, which samples/ and shards/ still show",
				indexes[union.Winner].Source.Name(), union.Example, indexes[union.Loser].Source.Name(), union.Hidden))
		}
	}
	layout.Info = value.Object{}.With("files", value.Int(files))
	layout.Children = []node.Child{node.Ready("files", &topDirectory{directory{&t.shards[0], members.Root}})}
	return newSet(t, distinct), layout, nil
}

func (t *tree) sample(i int64) sample {
	at := sort.Search(len(t.shards), func(at int) bool { return t.starts[at+1] > i })
	return sample{&t.shards[at], uint32(i - t.starts[at])}
}

func (s *shard) table(ctx context.Context) (*members.Table, error) {
	return s.archive.Members.Table(ctx)
}

// loaded returns the table to a node that was found in it.
func (s *shard) loaded(ctx context.Context) *members.Table {
	table, _ := s.table(ctx) // A table that has loaded stays.
	return table
}

// linkID tells a set of hard links from all others. The archive's name would not
// do: two tars in one Parquet file, or under one name in a tar, share it.
func (s *shard) linkID(set uint32) uint64 {
	var id [16]byte
	binary.LittleEndian.PutUint64(id[:], s.place)
	binary.LittleEndian.PutUint64(id[8:], uint64(s.number)<<32|uint64(set))
	return xxhash.Sum64(id[:]) | 1
}

// at returns the same tree at another place.
func (t *tree) at(place uint64) *tree {
	moved := *t
	moved.place, moved.shards = place, make([]shard, len(t.shards))
	for i, s := range t.shards {
		moved.shards[i] = shard{&moved, s.archive, s.number}
	}
	return &moved
}
