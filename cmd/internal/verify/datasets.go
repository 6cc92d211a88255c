package verify

import (
	"context"
	"errors"
	"path"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/members"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

func subdir(ctx context.Context, dir node.Dir, name string) (node.Dir, error) {
	child, err := dir.Lookup(ctx, name)
	if err != nil {
		return nil, err
	}
	return child.(node.Dir), nil
}

// samplesOf returns the source of an archive or of records, and their number of samples.
func samplesOf(part formats.Dataset) (source.Source, int64) {
	if archive, ok := part.(*formats.Archive); ok {
		return archive.Members.Source, archive.Members.Samples
	}
	records := part.(*formats.Records)
	return records.Source, records.Count
}

// sampled verifies archives or record files. names is nil unless they are shards.
func (v *verifier) sampled(ctx context.Context, at string, dir node.Dir, parts []formats.Dataset, names []string) error {
	samples, err := subdir(ctx, dir, "samples")
	if err != nil {
		return err
	}
	for _, part := range parts {
		src, _ := samplesOf(part)
		v.meter.Expect(src.Size())
	}
	next := int64(0)
	for p, part := range parts {
		src, count := samplesOf(part)
		first, alone := next, at
		if next += count; names != nil {
			alone = path.Join(at, "shards", names[p])
		}
		s := series{at: alone, count: count, bytes: src.Size(), serial: source.TraitsOf(src).Decoded != "", check: func(ctx context.Context, i int64) bool {
			name := node.Number(first + i)
			v.samples.Add(1)
			return v.readAll(ctx, path.Join(at, "samples", name), func(ctx context.Context) (node.Node, error) { return samples.Lookup(ctx, name) })
		}}
		archive, isArchive := part.(*formats.Archive)
		if !isArchive || v.try(alone, func() error { return v.addLooseMembers(ctx, &s, archive) }) {
			v.schedule(ctx, s)
		}
	}
	return nil
}

// addLooseMembers extends an archive's samples by the files that are in none.
func (v *verifier) addLooseMembers(ctx context.Context, s *series, archive *formats.Archive) error {
	table, err := archive.Members.Table(ctx)
	if err != nil {
		return err
	}
	inSample := make([]bool, table.Len())
	for sample := range table.Samples() {
		for _, i := range table.Fields(uint32(sample)) {
			inSample[i] = true
		}
	}
	var loose []uint32
	for i := range uint32(table.Len()) {
		if !inSample[i] && table.Entry(i).Type == members.Regular {
			loose = append(loose, i)
		}
	}
	at, samples, checkSample := s.at, s.count, s.check
	s.count += int64(len(loose))
	s.check = func(ctx context.Context, i int64) bool {
		if i < samples {
			return checkSample(ctx, i)
		}
		v.files.Add(1)
		return v.try(path.Join(at, "files", table.Path(loose[i-samples])), func() error {
			content, err := archive.Content(ctx, table, loose[i-samples])
			if err != nil {
				return err
			}
			return v.read(ctx, content)
		})
	}
	return nil
}

func (v *verifier) array(ctx context.Context, at string, dir node.Dir, array *formats.Array) error {
	data := array.Data
	size := data.Bytes().Size()
	if size == 0 {
		return nil
	}
	if data.Chunks() != nil {
		return v.chunked(ctx, at, dir, array)
	}
	v.meter.Expect(size)
	frameSize := size / data.Frames()
	v.schedule(ctx, series{
		at: at, count: data.Frames(), bytes: size,
		allIntact: func(ctx context.Context, from, to int64) bool {
			v.frames.Add(to - from)
			return fault.Guard(func() error { return v.read(ctx, source.Section(data.Bytes(), from*frameSize, (to-from)*frameSize)) }) == nil
		},
		check: func(ctx context.Context, i int64) bool {
			return v.try(path.Join(at, "frames/npy", node.Number(i)+".npy"), func() error { return v.read(ctx, data.Frame(i)) })
		},
	})
	return nil
}

// chunked reads chunk by chunk, so that each is decoded once however small the
// cache. Where the format can tell which are stored, it reads no others.
func (v *verifier) chunked(ctx context.Context, at string, dir node.Dir, array *formats.Array) error {
	tileDir, err := subdir(ctx, dir, "tiles")
	if err != nil {
		return err
	}
	data := array.Data
	grid := shapes.Grid(data.Shape(), data.Chunks())
	total := shapes.Product(grid)
	schedule := func(count int64, numberOf func(i int64) int64) {
		bytes := data.Bytes().Size() / total * count
		v.meter.Expect(bytes)
		v.schedule(ctx, series{at: at, count: count, bytes: bytes, apart: source.TraitsOf(data.Bytes()).Remote, check: func(ctx context.Context, i int64) bool {
			v.chunks.Add(1)
			err := fault.Guard(func() error {
				tile, err := data.TileAt(shapes.Position(numberOf(i), grid))
				if err != nil {
					return err
				}
				return v.read(ctx, tile.Bytes())
			})
			return err == nil || !v.found.add(path.Join(at, "tiles", nameAt(ctx, tileDir, numberOf(i))), err)
		}})
	}
	if array.StoredChunks != nil {
		err := inBatches(ctx, array.StoredChunks, grid, func(numbers []int64) {
			schedule(int64(len(numbers)), func(i int64) int64 { return numbers[i] })
		})
		if !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	schedule(total, func(i int64) int64 { return i })
	return nil
}

// inBatches hands over the numbers, in C order, of the chunks that stored visits.
func inBatches(ctx context.Context, stored func(ctx context.Context, visit func(at []int64) error) error, grid []int64, use func(numbers []int64)) error {
	var batch []int64
	flush := func() {
		if slices.Sort(batch); len(batch) > 0 {
			use(slices.Compact(batch)) // a chunk may be visited twice
		}
		batch = nil
	}
	defer flush()
	return stored(ctx, func(at []int64) error {
		var number int64
		for axis, length := range grid {
			if at[axis] >= length { // left over from before the array shrank
				return nil
			}
			number = number*length + at[axis]
		}
		if batch = append(batch, number); len(batch) == batchUnits {
			flush()
		}
		return nil
	})
}

// nameAt returns the name that dir lists at a position.
func nameAt(ctx context.Context, dir node.Dir, position int64) (name string) {
	_ = dir.List(ctx, position, func(entry node.Entry) bool { // tiles/ always lists
		name = entry.Name
		return false
	})
	return name
}
