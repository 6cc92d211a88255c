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

// A sample is a directory under samples/. Its number counts within its shard.
type sample struct {
	shard  *shard
	number uint32
}

type (
	// A key is a sample's key.txt.
	key sample
	// A field is a member as it is stored. Unlike a file it shows no hard links,
	// whose other names are under files/.
	field entry
)

// A sample's directory gives no more than the members' own does. Its key.txt
// also needs the right to list that.
func (s *sample) Attr(ctx context.Context) (node.Attr, error) {
	content, _, err := s.denied(ctx)
	return node.DirAttr(s.shard.origin.With(source.Origin{Denied: content})), err
}

// denied returns what the directories above the sample withhold of its content and of its key.
func (s *sample) denied(ctx context.Context) (content, key fs.FileMode, err error) {
	if !s.shard.archive.Members.Private {
		return 0, 0, nil
	}
	table, err := s.shard.table(ctx)
	if err != nil {
		return 0, 0, err
	}
	content, key = table.DeniedAbove(table.Fields(s.number)[0])
	return content, key, nil
}

func (s *sample) Lookup(ctx context.Context, name string) (node.Node, error) {
	wanted, isField := strings.CutPrefix(name, samples.FieldPrefix)
	if !isField && name != samples.KeyName {
		return nil, fs.ErrNotExist
	}
	table, err := s.shard.table(ctx)
	if err != nil {
		return nil, err
	}
	if !isField {
		return (*key)(s), nil
	}
	if f := s.field(table, wanted); f != nil {
		return f, nil
	}
	return nil, fs.ErrNotExist
}

// A member is a field's file, as stored or decompressed.
type member interface {
	node.File
	stored() entry
}

func (f *field) stored() entry        { return entry(*f) }
func (d *decompressed) stored() entry { return entry(*d) }

// field returns the named field, stored or decompressed, or nil.
func (s *sample) field(table *members.Table, name string) member {
	if i, ok := table.FindField(s.number, name); ok {
		return &field{s.shard, i}
	}
	if i, ok := s.findCompressed(table, name); ok {
		return &decompressed{s.shard, i}
	}
	return nil
}

// findCompressed returns the only member that holds a field compressed.
func (s *sample) findCompressed(table *members.Table, name string) (only uint32, ok bool) {
	for _, c := range webdataset.Compressions {
		if i, found := table.FindField(s.number, name+c.Suffix); found {
			if ok {
				return 0, false
			}
			only, ok = i, true
		}
	}
	return only, ok && name != ""
}

// List gives key.txt at position 0, and then the fields in order.
func (s *sample) List(ctx context.Context, from int64, yield func(node.Entry) bool) error {
	table, err := s.shard.table(ctx)
	if err != nil {
		return err
	}
	if from == 0 && !yield(node.Entry{Name: samples.KeyName, Node: (*key)(s), Next: 1}) {
		return nil
	}
	fields := table.Fields(s.number)
	for at := max(from, 1); at <= int64(len(fields)); at++ {
		if !yield(s.listed(table, fields[at-1]).Entry(samples.FieldPrefix, at+1)) {
			break
		}
	}
	return nil
}

func (s *sample) listed(table *members.Table, i uint32) samples.File {
	name := table.Field(i)
	if plain, c := webdataset.SplitCompression(name); c != nil {
		if file, shown := s.field(table, plain).(*decompressed); shown {
			return samples.File{Name: plain, Node: file, Costly: true}
		}
	}
	return samples.File{Name: name, Node: &field{s.shard, i}}
}

func (f *field) Attr(ctx context.Context) (node.Attr, error)        { return entry(*f).attrAsField(ctx), nil }
func (f *field) Content(ctx context.Context) (source.Source, error) { return entry(*f).content(ctx) }

func (k *key) Attr(ctx context.Context) (node.Attr, error) {
	var short [128]byte
	size := len(k.shard.loaded(ctx).AppendKey(short[:0], k.number)) + 1
	_, denied, err := (*sample)(k).denied(ctx)
	if err != nil {
		return node.Attr{}, err
	}
	return node.FileAttr(ctx, int64(size), k.shard.origin.With(source.Origin{Denied: denied}))
}

func (k *key) Content(ctx context.Context) (source.Source, error) {
	table := k.shard.loaded(ctx)
	if k.shard.archive.Members.Foreign() {
		// Opening a member checks that the shard holds what its index says.
		if _, err := k.shard.archive.Content(ctx, table, table.Fields(k.number)[0]); err != nil {
			return nil, err
		}
	}
	return source.Bytes(samples.KeyName, append(table.AppendKey(nil, k.number), '\n')), nil
}
