package disk

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/codec"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// bare is a file of data alone, with no superblock.
func bare(data []byte) *File {
	return &File{
		Source: source.Bytes("bare", data), offsetSize: 8, lengthSize: 8, extension: Undefined,
		cache: cache.New(1 << 20), blocks: cache.NewOwner(), groups: cache.NewOwner(), collections: cache.NewOwner(),
	}
}

func words(numbers ...uint64) (data []byte) {
	for _, n := range numbers {
		data = binary.LittleEndian.AppendUint64(data, n)
	}
	return data
}

func wantError(t *testing.T, err, kind error, message string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), message) {
		t.Errorf("got %v, want %q (%v)", err, message, kind)
	}
}

func TestHeaderThatContinuesIntoItselfIsDamage(t *testing.T) {
	_, err := bare(words(1, 24, continuationMessage|16<<16, 16, 24)).Object(t.Context(), 0)
	wantError(t, err, fault.ErrDamaged, "leads back")
}

func TestTreeThatIsItsOwnChildIsDamage(t *testing.T) {
	f := bare(slices.Concat([]byte("TREE\x01\x05\x01\x00"), words(0, 0, 0, 0, 0, 0)))
	_, err := f.btree1Chunk(t.Context(), 0, []int64{0})
	wantError(t, err, fault.ErrDamaged, "does not belong")
}

func TestTypeNestedTooDeeplyIsRefused(t *testing.T) {
	data := []byte(strings.Repeat("\x19\x00\x00\x00\x10\x00\x00\x00", 2*maxTypeDepth))
	r := bare(data).read(t.Context(), "datatype", 0, int64(len(data)))
	readType(r, 0)
	wantError(t, r.err, fault.ErrUnsupported, "nests deeper")
}

func TestClaimedSizeIsCheckedBeforeItIsAllocated(t *testing.T) {
	_, _, err := bare(slices.Concat([]byte("GCOL\x01\x00\x00\x00"), words(1<<50))).readCollection(t.Context(), 0)
	wantError(t, err, fault.ErrDamaged, "cut short")
}

// Checksums keep a fuzzer of whole files out of most new structures, so this
// one seals each input with a valid checksum.
func FuzzSealedStructure(f *testing.F) {
	parsers := fuzzedStructures(f.Context())
	for i, parser := range parsers {
		f.Add(uint(i), []byte(parser.seed))
	}
	f.Fuzz(func(t *testing.T, kind uint, data []byte) {
		data = binary.LittleEndian.AppendUint32(slices.Clone(data), codec.Lookup3(data))
		parsers[kind%uint(len(parsers))].parse(t.Context(), bare(append(data, make([]byte, 64)...)))
	})
}

type fuzzedStructure struct {
	seed  string
	parse func(context.Context, *File)
}

func fuzzedStructures(context.Context) []fuzzedStructure {
	return []fuzzedStructure{
		{"OHDR\x02\x00\x3a" + "\x01\x0c\x00\x00\x02\x01\x00\x01" + string(words(9)) +
			"\x03\x0c\x00\x00\x10\x00\x00\x00\x01\x00\x00\x00\x00\x00\x08\x00" +
			"\x08\x12\x00\x00\x04\x02\x00\x02\x01\x04\x01\x03\x0a" + string(words(0)) + "\x00\x00\x00\x00\x00", readEverything},
		{"FAHD\x00\x00\x08\x0a" + string(words(2000, 0)), func(ctx context.Context, f *File) { _, _ = (&Chunks{file: f}).fixedEntry(ctx, 1500) }},
		{"EAHD\x00\x00\x08\x20\x04\x10\x04\x0a" + string(words(0, 0, 0, 0, 999, 0, 0)), func(ctx context.Context, f *File) { _, _ = (&Chunks{file: f}).extensibleEntry(ctx, 500) }},
		{"BTHD\x00\x0a\x00\x02\x00\x00\x10\x00\x02\x00\x00\x00" + string(words(0)) + "\x01\x00" + string(words(1)), func(ctx context.Context, f *File) {
			_, _ = (&Chunks{file: f}).findInBTree2(ctx, []int64{1})
		}},
		{"FRHP\x00\x07\x00\x00\x00\x02\x00\x10\x00\x00" + string(make([]byte, 96)) + "\x04\x00" + string(words(512, 65536)) +
			"\x20\x00\x01\x00" + string(words(0)) + "\x02\x00", func(ctx context.Context, f *File) {
			f.fractalHeap(ctx, 0).get(ctx, "link", &reader{file: f, data: []byte{0, 0, 9, 0, 0, 9, 0}})
		}},
		{"\x00" + string(words(1)) + ".\x00x\x00" + string(words(3|1<<32, 0, 2|1<<32, 0, 1|1<<32, 5<<32)), func(ctx context.Context, f *File) {
			readMappings(f.read(ctx, "mappings", 0, f.Source.Size()))
		}},
	}
}

func readEverything(ctx context.Context, f *File) {
	o, err := f.Object(ctx, 0)
	if err != nil {
		return
	}
	_, _ = o.Attributes(ctx)
	_, _ = f.Links(ctx, 0)
	if d, err := o.Dataset(ctx); err == nil && d.Chunks != nil {
		_, _ = d.Chunks.Find(ctx, make([]int64, len(d.Shape)))
	}
}
