package archives

import (
	"context"
	"io/fs"
	"strings"

	"github.com/arrayfs/arrayfs/formats/webdataset"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/members"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/samples"
)

// set implements samples.Set.
type set struct {
	*tree
	header samples.Header
}

func newSet(t *tree, distinctNames bool) *set {
	s := &set{t, samples.Header{
		Env: t.env, Name: t.shards[0].archive.Members.Source.Name(), Count: t.starts[len(t.shards)],
		Origin: t.origin, KeyOrigin: source.DeferredOrigin(t.keyOrigin), HasColumn: hasColumn,
	}}
	if distinctNames {
		s.header.Names = &samples.Names{Distinct: true}
	}
	return s
}

// hasColumn refuses capitals, which no field has.
func hasColumn(field string) bool {
	return webdataset.HasRule(field) && (field == strings.ToLower(field) || strings.ToValidUTF8(field, "") != field)
}

// keyOrigin loads only the tables that have a private directory.
func (t *tree) keyOrigin(ctx context.Context) (origin source.Origin, err error) {
	for i := range t.shards {
		if !t.shards[i].archive.Members.Private {
			continue
		}
		table, err := t.shards[i].table(ctx)
		if err != nil {
			return origin, err
		}
		for sample := range uint32(table.Samples()) {
			_, key := table.DeniedAbove(table.Fields(sample)[0])
			origin.Denied |= key
		}
	}
	return origin, nil
}

func (s *set) Describe() *samples.Header            { return &s.header }
func (s *set) Shard(i int64) source.Source          { return s.sample(i).shard.archive.Members.Source }
func (s *set) Declares(string) bool                 { return false }
func (s *set) Window(context.Context, int64) int64  { return 0 }
func (s *set) Prepare(context.Context, int64) error { return nil }

func (s *set) Dir(i int64) node.Dir {
	dir := s.sample(i)
	return &dir
}

// open returns a sample and its table.
func (s *set) open(ctx context.Context, i int64) (sample, *members.Table, error) {
	at := s.sample(i)
	table, err := at.shard.table(ctx)
	return at, table, err
}

func (s *set) Key(ctx context.Context, i int64) (string, fs.FileMode, error) {
	at, table, err := s.open(ctx, i)
	if err == nil {
		err = at.shard.archive.Listable(ctx)
	}
	if err != nil {
		return "", 0, err
	}
	var short [128]byte
	_, denied, err := at.denied(ctx)
	return string(table.AppendKey(short[:0], at.number)), denied, err
}

func (s *set) Files(ctx context.Context, i int64) ([]samples.File, error) {
	at, table, err := s.open(ctx, i)
	if err != nil {
		return nil, err
	}
	fields := table.Fields(at.number)
	files := make([]samples.File, len(fields))
	for n, entry := range fields {
		files[n] = at.listed(table, entry)
	}
	return files, at.shard.archive.Listable(ctx)
}

func (s *set) File(ctx context.Context, i int64, name string) (node.File, error) {
	at, table, err := s.open(ctx, i)
	if err != nil {
		return nil, err
	}
	if file := at.field(table, name); file != nil {
		return file, nil
	}
	return nil, fs.ErrNotExist
}

func (s *set) Fields(ctx context.Context, i int64) ([]string, error) {
	files, err := s.Files(ctx, i)
	names := make([]string, len(files))
	for n, file := range files {
		names[n] = file.Name
	}
	return names, err
}

func (s *set) Field(ctx context.Context, i int64, field string, need samples.Need) (samples.Field, error) {
	at, table, err := s.open(ctx, i)
	if err != nil {
		return samples.Field{}, err
	}
	for name, rest := range samples.Splits(field) {
		if file := at.field(table, name); file != nil {
			return readField(ctx, file, name, rest, need)
		}
	}
	return samples.Field{}, at.shard.archive.Listable(ctx)
}

// readField returns the member that holds the field name, or the part of it that rest leads to.
func readField(ctx context.Context, file member, name, rest string, need samples.Need) (samples.Field, error) {
	f := samples.Field{File: file, Denied: source.Denies(file.stored().attrAsField(ctx).Mode)}
	switch {
	case rest == "" && need&samples.Undecoded != 0:
		return f, nil
	case rest != "" && !webdataset.HasRule(name):
		return samples.Field{}, nil
	}
	content, err := file.Content(ctx)
	if err != nil {
		return samples.Field{}, err
	}
	cell, err := webdataset.Decode(ctx, name, content)
	if f.Cell = samples.Inside(cell, rest); rest != "" || cell == nil {
		f.File = nil
	}
	return f, err
}
