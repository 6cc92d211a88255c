// Package tfrecord reads TFRecord files, and the Example and SequenceExample
// messages in them. A record's checksums are verified before any of it is
// served; its bytes values are then ranges of the source, and never copied.
package tfrecord

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"math/bits"
	"regexp"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/protobuf"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/index"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Format is TFRecord.
var Format = &formats.Format{
	Name:       "tfrecord",
	Extensions: []string{".tfrecord", ".tfrecords", ".tfrec"},
	Scans:      true,
	Sniff:      sniff,
	Open:       open,
}

// A file is a run of records (tensorflow/core/lib/io/record_writer.h), little-endian:
//
//	offset  size  field
//	0       8     n, the payload's length
//	8       4     masked CRC-32C of those 8 bytes
//	12      n     payload
//	12+n    4     masked CRC-32C of the payload
const headerSize, footerSize = 12, 4

// storedName is the file that shows a payload.
const storedName = "record.pb"

// maxPayload is the most that a protocol buffer can hold.
const maxPayload = math.MaxInt32

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checks reports whether sum begins with the masked checksum of data.
func checks(data, sum []byte) bool {
	return bits.RotateLeft32(crc32.Checksum(data, castagnoli), -15)+0xa282ead8 == binary.LittleEndian.Uint32(sum)
}

// payloadSize returns the length in a header, and whether its checksum holds.
func payloadSize(header []byte) (uint64, bool) {
	return binary.LittleEndian.Uint64(header), checks(header[:8], header[8:])
}

// shardName also fits train-00003-of-01024, as TensorFlow's own scripts name shards,
// and part-r-00003, as Spark and Hadoop do.
var shardName = regexp.MustCompile(`(?i)tfrec|\.records?\b|^([^.]+-\d+-of-\d+|part-([mr]-)?\d+[^.]*)(\.(gz|gzip|zlib|deflate))?$`)

func sniff(_ context.Context, in formats.Input, head []byte) formats.Match {
	if len(head) >= headerSize {
		if _, ok := payloadSize(head); ok {
			return formats.Sure
		}
	}
	// A writer that got no records leaves an empty file, often a numbered shard.
	if len(head) == 0 && shardName.MatchString(in.Base) {
		return formats.Likely
	}
	return formats.IfNamed
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	src := in.File
	saved, err := env.Indexes.Open(ctx, src, indexKind, func(ctx context.Context) ([][]byte, error) { return buildIndex(ctx, src, env.Meter) })
	if err != nil {
		return nil, err
	}
	count, damage, err := readSummary(src, saved.Summary())
	if err != nil {
		return nil, err
	}
	records := &formats.Records{Source: src, Count: count, Record: (&file{src, saved, env.Cache}).record}
	if damage != nil {
		if count == 0 {
			return nil, refuse(ctx, src, damage)
		}
		records.Warnings = []error{damage}
	}
	return records, nil
}

// refuse explains a file with no whole record. A length that is merely damaged
// still has zeros in most of its upper half, and other formats seldom do.
func refuse(ctx context.Context, src source.Source, damage error) error {
	var header [headerSize]byte
	if source.ReadFull(ctx, src, header[:], 0) != nil || bytes.Count(header[4:8], []byte{0}) >= 3 {
		return damage
	}
	return source.Unsupportedf(src, "it does not begin as a TFRecord file does, so it is of another format or compressed in a way that arrayfs does not know")
}

type file struct {
	src   source.Source
	index *index.Index
	cache *cache.Cache
}

// record checks the header against the index, which may have been made from
// another copy of the file.
func (f *file) record(ctx context.Context, i int64) (record *formats.Record, err error) {
	start, size, err := f.extent(ctx, i)
	if err != nil {
		return nil, err
	}
	if size > maxPayload {
		return nil, source.Unsupportedf(f.src, "record %d of %d bytes is past the limit of %d", i, size, maxPayload)
	}
	if source.IsScattered(ctx) {
		source.Prefetch(f.src, start, headerSize+size+footerSize)
	}
	// A record that is not mapped is copied whole, and packed numbers are parsed onto the heap.
	ctx, done, err := f.cache.Work(ctx, size)
	if err != nil {
		return nil, err
	}
	defer done()
	err = source.View(ctx, f.src, start, headerSize+size+footerSize, func(framed []byte) error {
		if n, ok := payloadSize(framed); !ok || n != uint64(size) {
			return index.Stale(f.src.Name())
		}
		payload := framed[headerSize : headerSize+size]
		if !checks(payload, framed[headerSize+size:]) {
			return source.Damagedf(f.src, start, "record %d fails its checksum; fetch or copy the file again", i)
		}
		stored := source.Section(f.src, start+headerSize, size)
		p := parser{src: f.src, start: start + headerSize, payload: payload}
		err := p.example()
		switch {
		case errors.Is(err, protobuf.ErrMalformed):
			record = &formats.Record{Stored: stored, StoredName: storedName, Opaque: true}
		case err != nil:
			return source.Unsupportedf(f.src, "record %d: %w", i, err)
		default:
			record = &formats.Record{Stored: stored, StoredName: storedName, Features: p.features}
		}
		return nil
	})
	return record, err
}
