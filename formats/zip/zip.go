// Package zip reads zip files: zip64, data descriptors, bytes before the archive,
// six methods of storing a member, and files that were cut short.
//
// archive/zip is not used because it refuses a file that is cut short, and keeps a struct in
// memory for each member.
package zip

import (
	"bytes"
	"context"
	"errors"
	"hash/crc32"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/index"
	"github.com/arrayfs/arrayfs/internal/storage/members"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Format is the zip format.
var Format = &formats.Format{
	Name: "zip", Extensions: []string{extension}, Bundles: true, Split: true, Sniff: sniff, Open: open,
	Volumes: &formats.Volumes{Named: namedAsPart, Find: findParts},
}

const extension = ".zip"

// In a zip's table, Entry.Offset is where a member's local header begins, Stored
// is its compressed size, Check its CRC-32, and its extra bytes the CRC-32 of its
// stored name. A short directory is read as quickly as its index would be.
// Summary.Check is the CRC-32 of the central directory, or 0 if that is damaged.
var (
	indexKind = index.Kind{Name: "zip", Version: 1, MinSize: 64 << 10}
	flatKind  = index.Kind{Name: "flat-zip", Version: 1, MinSize: 64 << 10}
)

// stubs are how the programs begin that are put before a self-extracting archive.
var stubs = []string{"MZ", "\x7fELF", "#!"}

func sniff(ctx context.Context, in formats.Input, head []byte) formats.Match {
	begins := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	if begins(localMagic) || begins(endMagic) || begins(descriptorMagic+localMagic) || begins("PK00"+localMagic) {
		return formats.Sure
	}
	if isPart, _ := namedAsPart(in.Base); isPart {
		return formats.Likely
	}
	named := (&formats.Format{Extensions: []string{extension}}).Claims(in.Base)
	if named || slices.ContainsFunc(stubs, begins) {
		if _, err := findDirectory(ctx, in.File); err == nil || errors.As(err, new(splitError)) {
			return formats.Likely
		}
	}
	return formats.No
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	var archive *formats.Archive
	var err error
	isPart, _ := namedAsPart(in.Base)
	if !isPart {
		archive, err = openAs(ctx, env, in.File, indexKind, false)
	}
	if isPart || errors.As(err, new(splitError)) && partName.MatchString(in.Base) {
		var parts []source.Place
		if parts, err = findParts(ctx, in); err != nil {
			return nil, err
		}
		in.File = joined{formats.JoinParts(parts)}
		if archive, err = openAs(ctx, env, in.File, indexKind, false); err == nil {
			archive.StoredSize = func(context.Context) (int64, error) { return in.File.Size(), nil }
		}
	}
	if err != nil {
		return nil, err
	}
	archive.Flat = func(ctx context.Context) (*formats.Archive, error) { return openAs(ctx, env, in.File, flatKind, true) }
	return archive, nil
}

func openAs(ctx context.Context, env *formats.Env, src source.Source, kind index.Kind, flat bool) (*formats.Archive, error) {
	x, err := members.Open(ctx, env.Indexes, src, kind, func(ctx context.Context, b *members.Builder) error { return scan(ctx, src, b, flat) })
	if err != nil {
		return nil, err
	}
	if x.Foreign() && !x.Damaged() {
		x.Verify = func(ctx context.Context, _ *members.Table) error { return compareDirectory(ctx, src, x.Check) }
	}
	return &formats.Archive{Header: formats.Header{Warnings: x.Warnings()}, Members: x, Read: newArchive(env, x).read, Bundle: true}, nil
}

// compareDirectory fails unless src has the central directory that was indexed.
func compareDirectory(ctx context.Context, src source.Source, want uint32) error {
	var got uint32
	dir, err := findDirectory(ctx, src)
	if err == nil {
		got, err = dir.checksum(ctx, src)
	}
	if err == nil && got != want || errors.Is(err, fault.ErrDamaged) {
		return index.Stale(src.Name())
	}
	return err
}

// scan adds the members of the central directory. Where that is missing or
// broken, it adds those that a walk over the local headers finds.
func scan(ctx context.Context, src source.Source, b *members.Builder, flat bool) error {
	visit := func(r *record) error { return add(ctx, src, b, r, flat) }
	dir, err := findDirectory(ctx, src)
	if err == nil {
		err = dir.eachMember(ctx, src, visit)
	}
	if err == nil {
		check, err := dir.checksum(ctx, src)
		b.SetCheck(check)
		return err
	}
	if !errors.Is(err, fault.ErrDamaged) {
		return err
	}
	b.Damage(err)
	// A member that came a second time would begin another sample.
	type identity struct {
		offset, size, stored int64
		crc, name            uint32
	}
	identify := func(r *record) identity {
		return identity{r.offset, r.size, r.stored, r.crc, crc32.ChecksumIEEE(r.name)}
	}
	added := map[identity]bool{}
	if err := dir.eachMember(ctx, src, func(r *record) error {
		added[identify(r)] = true
		return nil
	}); err != nil && !errors.Is(err, fault.ErrDamaged) {
		return err
	}
	return walk(ctx, src, dir.shift, func(r *record) error {
		if added[identify(r)] {
			return nil
		}
		return visit(r)
	})
}
