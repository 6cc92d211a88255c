// Package sevenzip reads 7z archives. The layout is that of 7-Zip's DOC/7zFormat.txt.
//
// github.com/bodgit/sevenzip decodes, but the header is parsed here: the module does not
// tell where a member lies or what its decoder will allocate, and an index needs both.
package sevenzip

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/crc32"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/solid"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/index"
	"github.com/arrayfs/arrayfs/internal/storage/members"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Format is the 7z format.
var Format = &formats.Format{Name: "7z", Extensions: []string{".7z"}, Split: true, Sniff: sniff, Open: open}

// The table is as package solid wants it. Entry.Offset counts the content before a
// member, and its extra bytes are folder.describe's. Summary.Check is the header's CRC-32.
var indexKind = index.Kind{Name: "7z", Version: 1, MinSize: 64 << 10}

// The file begins so, little-endian. The packed streams follow, and then the header.
//
//	offset  size  field
//	0       6     magic
//	6       2     version
//	8       4     CRC-32 of the next 20 bytes
//	12      8     the header's offset, from the end of these 32 bytes
//	20      8     its size
//	28      4     its CRC-32
const magic, startSize = "7z\xbc\xaf\x27\x1c", 32

const (
	// maxHeader bounds the header, stored and decoded.
	maxHeader = 1 << 30
	// maxSize keeps sums of offsets and sizes from overflowing.
	maxSize = 1 << 60
)

var le = binary.LittleEndian

func sniff(_ context.Context, _ formats.Input, head []byte) formats.Match {
	if bytes.HasPrefix(head, []byte(magic)) {
		return formats.Sure
	}
	return formats.No
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	src := in.File
	reader := solid.NewReader(env, func(extra []byte) (solid.Block, error) { return blockOf(src, extra) })
	x, err := members.Open(ctx, env.Indexes, src, indexKind, func(ctx context.Context, b *members.Builder) error {
		at, err := findHeader(ctx, in)
		if err != nil || at.size == 0 {
			return err
		}
		b.SetCheck(at.crc)
		header, err := readHeader(ctx, env, src, at)
		if err != nil {
			return err
		}
		return header.each(strings.TrimSuffix(in.Base, ".7z"), func(path []byte, e members.Entry, extra []byte) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return reader.Add(ctx, b, path, e, extra)
		}, b.LeaveOut)
	})
	if err != nil {
		return nil, err
	}
	if x.Foreign() {
		x.Verify = func(ctx context.Context, _ *members.Table) error {
			at, err := findHeader(ctx, in)
			if err == nil && at.crc != x.Check {
				return index.Stale(src.Name())
			}
			return err
		}
	}
	return reader.Archive(x), nil
}

// A place says where the header is.
type place struct {
	offset, size int64
	crc          uint32
}

func findHeader(ctx context.Context, in formats.Input) (place, error) {
	src := in.File
	b, err := source.Read(ctx, src, 0, startSize)
	if err != nil {
		return place{}, err
	}
	offset, size := le.Uint64(b[12:]), le.Uint64(b[20:])
	switch {
	case string(b[:len(magic)]) != magic:
		return place{}, source.Unsupportedf(src, "it is no 7z archive")
	case le.Uint32(b[8:]) != crc32.ChecksumIEEE(b[12:]) || offset > maxSize || size > maxSize:
		return place{}, source.Damagedf(src, 8, "its start fails its CRC-32, so it is damaged or was never finished; fetch or copy it again")
	}
	at := place{startSize + int64(offset), int64(size), le.Uint32(b[28:])}
	switch end := at.offset + at.size; {
	case end > src.Size() && in.NextPart != "":
		return at, fault.Missingf("%s: its part %s is missing: the parts hold %d bytes of %d", src.Name(), in.NextPart, src.Size(), end)
	case end > src.Size():
		return at, source.Damagedf(src, src.Size(), "it is cut short of its %d bytes, and its list of members lies at the end; fetch or copy it again", end)
	}
	return at, nil
}

func readHeader(ctx context.Context, env *formats.Env, src source.Source, at place) (*header, error) {
	b, err := source.ReadAll(ctx, source.Section(src, at.offset, at.size), maxHeader)
	if err != nil {
		return nil, err
	}
	sound := crc32.ChecksumIEEE(b) == at.crc
	if sound && b[0] == idEncodedHeader {
		p := &parser{b: b[1:]}
		folders := p.streams()
		if sound = !p.failed && len(folders) == 1; sound {
			if b, err = decodeHeader(ctx, env, src, folders[0]); err != nil {
				return nil, err
			}
			sound = !folders[0].crc.known || folders[0].crc.value == crc32.ChecksumIEEE(b)
		}
	}
	if sound {
		if h, ok := parseHeader(b); ok {
			return h, nil
		}
	}
	return nil, source.Damagedf(src, at.offset, "its list of members is malformed or fails its CRC-32; fetch or copy it again")
}

func decodeHeader(ctx context.Context, env *formats.Env, src source.Source, f *folder) ([]byte, error) {
	if f.uses(methodAES) {
		return nil, source.Unsupportedf(src, "its names are encrypted; extract it with 7z and its password")
	}
	block, err := blockOf(src, f.describe())
	if err != nil {
		return nil, err
	}
	if block.Coder == nil {
		return source.ReadAll(ctx, block.Stored, maxHeader)
	}
	if block.Size > maxHeader {
		return nil, source.Unsupportedf(src, "its list of members takes %d bytes, which is past the limit of %d", block.Size, maxHeader)
	}
	ctx, release, err := env.Cache.Reserve(ctx, block.Size+block.Coder.Memory)
	if err != nil {
		return nil, err
	}
	defer release()
	// The size is only a claim, so the buffer grows with what is decoded.
	var content bytes.Buffer
	_, err = content.ReadFrom(block.Coder.NewReader(ctx, block.Stored, block.Size))
	return content.Bytes(), err
}
