package zip

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/crc"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/codec"
	"github.com/arrayfs/arrayfs/internal/storage/index"
	"github.com/arrayfs/arrayfs/internal/storage/members"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/stream"
)

const (
	// maxWhole is the longest member that is decoded in one piece.
	maxWhole = crc.MaxRemote
	// headerGuess is what is fetched for a local header, whose length is unknown.
	headerGuess = 1 << 10
	// firstFetch is how much of a member is asked for together with its header.
	firstFetch = 4 << 20
)

// The methods that have no stream.Codec. No zip file uses methodEncrypted's number.
const (
	methodStored    = 0
	methodDeflate64 = 9
	methodEncrypted = 0xffff
)

var codecs = map[uint16]stream.Codec{8: stream.Deflate, 12: stream.Bzip2, 14: stream.LZMA, 20: stream.Zstd, 93: stream.Zstd, 95: stream.XZ}

// An archive is what the members of one zip file share.
type archive struct {
	env   *formats.Env
	owner cache.Owner
	// states holds the length of each local header that has been read, and checkedBit.
	states   func() []atomic.Uint32
	long     sync.Map // of entry numbers to *longMember
	inflated sync.Map // of entry numbers to what inflatedSize gave
}

// checkedBit marks a stored member whose CRC has been found right.
const checkedBit = 1 << 31

func newArchive(env *formats.Env, x *members.Index) *archive {
	states := sync.OnceValue(func() []atomic.Uint32 { return make([]atomic.Uint32, x.Entries) })
	return &archive{env: env, owner: cache.NewOwner(), states: states}
}

func (a *archive) read(ctx context.Context, file members.File) (source.Source, error) {
	m := &member{file, a}
	if file.Index.Foreign() {
		if _, err := m.start(ctx); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// A member reads nothing until its bytes are asked for.
type member struct {
	members.File
	archive *archive
}

func (m *member) Traits() source.Traits {
	traits := m.File.Traits()
	if c, ok := codecs[m.Entry().Method]; ok {
		traits.Decoded = c.String() + " zip member"
	}
	return traits
}

func (m *member) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadLent(ctx, m, p, off)
}

func (m *member) Prefetch(off, n int64) {
	e := m.Entry()
	switch long, open := m.archive.long.Load(m.Number); {
	case open:
		source.Prefetch(long.(*longMember).content, off, n)
	case e.Size <= maxWhole:
		source.Prefetch(m.Index.Source, e.Offset, headerGuess+min(e.Stored, maxWhole))
	}
}

// start returns where the member's data begins.
func (m *member) start(ctx context.Context) (int64, error) {
	src, e, state := m.Index.Source, m.Entry(), &m.archive.states()[m.Number]
	if length := state.Load() &^ checkedBit; length != 0 {
		return e.Offset + int64(length), nil
	}
	if source.TraitsOf(src).Remote {
		source.Prefetch(src, e.Offset, headerGuess+min(e.Stored, firstFetch))
	}
	length, err := headerLength(ctx, src, e.Offset)
	if m.Index.Foreign() && (err == nil && !m.isIndexed(ctx, length) || errors.Is(err, fault.ErrDamaged)) {
		err = index.Stale(src.Name())
	} else if err == nil {
		err = m.checkName(ctx, length)
	}
	if err != nil {
		return 0, err
	}
	state.Or(uint32(length))
	return e.Offset + length, nil
}

// checkName compares the two copies of a name, which no checksum covers. A
// damaged one could otherwise take another member's place.
func (m *member) checkName(ctx context.Context, length int64) error {
	src, off, nameSum := m.Index.Source, m.Entry().Offset, m.Table.Extra(m.Number)
	return source.View(ctx, src, off, length, func(header []byte) error {
		if name := header[localSize:][:le.Uint16(header[26:])]; len(nameSum) == 4 && le.Uint32(nameSum) != crc32.ChecksumIEEE(name) {
			return source.Damagedf(src, off, "the directory calls this member %q, but its header %q; fetch or copy the zip file again", m.Table.Path(m.Number), name)
		}
		return nil
	})
}

// isIndexed compares the local header with a table that may be another file's.
func (m *member) isIndexed(ctx context.Context, length int64) bool {
	e, nameSum := m.Entry(), m.Table.Extra(m.Number)
	header, err := source.Read(ctx, m.Index.Source, e.Offset, length)
	var r record
	return err == nil && r.parseShared(header[6:], header[localSize:], 0) &&
		len(nameSum) == 4 && le.Uint32(nameSum) == crc32.ChecksumIEEE(r.name) &&
		(r.flags&flagDescriptor != 0 || r.crc == e.Check)
}

// data returns the member as it is stored.
func (m *member) data(ctx context.Context) (source.Source, error) {
	start, err := m.start(ctx)
	return source.Member(m.Index.Source, m.Table.Path(m.Number), start, m.Entry().Stored), err
}

func (m *member) Lend(ctx context.Context, loan *source.Loan, off, n int64) error {
	switch e := m.Entry(); {
	case e.Size > maxWhole:
		return m.explain(ctx, m.lendLong(ctx, loan, off, n))
	case e.Method == methodStored:
		return m.lendStored(ctx, loan, off, n)
	}
	decoded, err := m.archive.env.Cache.Bytes(ctx, cache.Key{Owner: m.archive.owner, Index: int64(m.Number)}, int(m.Size()), func(ctx context.Context, dst []byte) error {
		data, err := m.data(ctx)
		if err != nil {
			return err
		}
		return m.explain(ctx, decode(ctx, dst, data, m.Entry()))
	})
	if err != nil {
		return err
	}
	loan.Add(decoded.Bytes()[off:off+n], decoded)
	return nil
}

func (m *member) lendStored(ctx context.Context, loan *source.Loan, off, n int64) error {
	start, err := m.start(ctx)
	if err != nil {
		return err
	}
	src := source.Until(m.Index.Source, start+m.Size())
	if e, state := m.Entry(), &m.archive.states()[m.Number]; state.Load()&checkedBit == 0 {
		if err := checkMethod(m, e); err != nil {
			return err
		}
		sum, err := crc.Update(ctx, 0, src, start, start+e.Size)
		if err != nil {
			return err
		}
		if err := checkCRC(m, e, sum); err != nil {
			return err
		}
		state.Or(checkedBit)
	}
	return loan.Borrow(ctx, src, start+off, n)
}

// checkMethod fails for a member that cannot be read whatever its data is.
func checkMethod(name source.Source, e *members.Entry) error {
	_, known := codecs[e.Method]
	switch {
	case known || e.Method == methodStored && e.Stored == e.Size:
		return nil
	case e.Method == methodStored:
		return fault.Damagedf("%s: it is stored in %d bytes, but its size is %d", name.Name(), e.Stored, e.Size)
	case e.Method == methodEncrypted:
		return source.Unsupportedf(name, "it is encrypted; extract it with unzip or 7z")
	case e.Method == methodDeflate64:
		return source.Unsupportedf(name, "it is compressed with Deflate64, which arrayfs does not read; pack it again with zip")
	}
	return source.Unsupportedf(name, "it is compressed with method %d, which arrayfs does not read; pack it again with zip", e.Method)
}

// hasCRC is false for the zeros that torch.save writes when told to compute none.
func hasCRC(e *members.Entry) bool { return e.Check != 0 || e.Method != methodStored }

func checkCRC(name source.Source, e *members.Entry, crc uint32) error {
	if crc != e.Check && hasCRC(e) {
		return fault.Damagedf("%s: the member at offset %d fails its CRC-32; fetch or copy the zip file again", name.Name(), e.Offset)
	}
	return nil
}

// decode fills dst with the whole of a member, from its data, and checks it.
func decode(ctx context.Context, dst []byte, data source.Source, e *members.Entry) error {
	if err := checkMethod(data, e); err != nil {
		return err
	}
	var err error
	switch c := codecs[e.Method]; {
	case e.Method == methodStored:
		err = source.ReadFull(ctx, data, dst, 0)
	case c == stream.Deflate && e.Stored <= 2*maxWhole:
		err = source.View(ctx, data, 0, e.Stored, func(src []byte) error { return named(data, codec.Deflate(dst, src)) })
	default:
		err = named(data, readExactly(ctx, dst, c, data))
	}
	if err != nil {
		return err
	}
	return checkCRC(data, e, crc32.ChecksumIEEE(dst))
}

// readExactly stops at the end of dst, since LZMA data need not mark its own end.
func readExactly(ctx context.Context, dst []byte, c stream.Codec, data source.Source) error {
	_, err := io.ReadFull(stream.NewSizedReader(c, source.NewReader(ctx, data), int64(len(dst))), dst)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fault.Damagedf("it holds fewer than its %d bytes", len(dst))
	}
	return err
}

func named(src source.Source, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", src.Name(), err)
	}
	return nil
}
