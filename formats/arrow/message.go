package arrow

import (
	"context"
	"strings"

	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A message is the marker, which old streams lack, the length of its metadata
// as an int32, the metadata, and a body. A length of 0 ends the stream.
const (
	marker          = "\xff\xff\xff\xff"
	maxMetadataSize = 64 << 20

	// MetadataVersion counts from 0.
	version4, version5 = 3, 4
)

// The members of the union MessageHeader in Message.fbs.
const (
	endOfStream = iota - 1
	_
	schemaMessage
	dictionaryMessage
	batchMessage
)

// A summary is what opening keeps of a message.
type summary struct {
	at, kind, rows, dictionary int64
	isDelta                    bool
}

type message struct {
	summary
	version, bodyAt, end int64
	// header is a Schema or a RecordBatch, even in a dictionary's message.
	root, header table
}

func (f *file) metadata(ctx context.Context, at, size int64) ([]byte, error) {
	if err := source.CheckRange(f.src, at, size); err != nil {
		return nil, err
	} else if size > maxMetadataSize {
		return nil, source.Unsupportedf(f.src, "its metadata of %d bytes is past the limit of %d", size, maxMetadataSize)
	}
	return source.Probe(ctx, f.src, at, size)
}

func (f *file) message(ctx context.Context, at int64) (m message, err error) {
	m.at = at
	word, err := source.Probe(ctx, f.src, at, 4)
	if at += 4; err == nil && string(word) == marker {
		word, err = source.Probe(ctx, f.src, at, 4)
		at += 4
	}
	if err != nil {
		return m, err
	}
	size := signed(word)
	if size == 0 {
		m.kind, m.end = endOfStream, at
		return m, nil
	}
	data, err := f.metadata(ctx, at, size)
	if err != nil {
		return m, err
	}
	m.root, m.bodyAt = rootOf(data), at+size
	m.version, m.kind, m.header = m.root.integer(0, 2, 0), m.root.integer(1, 1, 0)&0xff, m.root.table(2)
	if m.kind == dictionaryMessage {
		m.dictionary, m.isDelta, m.header = m.header.integer(0, 8, 0), m.header.integer(2, 1, 0) != 0, m.header.table(1)
	}
	if m.kind != schemaMessage {
		m.rows = m.header.integer(0, 8, 0)
	}
	bodySize := m.root.integer(3, 8, 0)
	switch m.end = m.bodyAt + bodySize; {
	case m.root.err != nil || m.header.at == 0:
		return m, f.explain(errOffset, m.at, "an Arrow message")
	case m.version != version4 && m.version != version5:
		return m, source.Unsupportedf(f.src, "its metadata is of version %d, and only 4 and 5 are read", m.version+1)
	}
	return m, source.CheckRange(f.src, m.bodyAt, bodySize)
}

// A batch has a node and some buffers for each field.
type batch struct {
	file                 *file
	at, bodyAt, bodySize int64
	// nodes are pairs of int64, a length and a count of nulls; buffers are an offset and a length.
	nodes, buffers []byte
	// dataBuffers[i] counts the data buffers of the first i fields of views.
	dataBuffers []int
	compression *compression
}

const pairSize = 16

func (f *file) batch(ctx context.Context, at int64) (*batch, error) {
	return cache.Value(ctx, f.Cache, cache.Key{Owner: f.owner, Index: at}, func(ctx context.Context) (*batch, int64, error) {
		m, err := f.message(ctx, at)
		if err != nil {
			return nil, 0, err
		} else if m.kind == endOfStream {
			return nil, 0, source.Damagedf(f.src, at, "the batch that was here is gone")
		}
		b := &batch{file: f, at: at, bodyAt: m.bodyAt, bodySize: m.end - m.bodyAt, dataBuffers: []int{0}}
		b.nodes, _ = m.header.vector(1, pairSize)
		b.buffers, _ = m.header.vector(2, pairSize)
		counts, _ := m.header.vector(4, 8)
		for total := 0; len(counts) > 0; counts = counts[8:] {
			count := signed(counts[:8])
			if count < 0 || count > int64(len(b.buffers)) {
				return nil, 0, source.Damagedf(f.src, at, "a column counts %d buffers", count)
			}
			total += int(count)
			b.dataBuffers = append(b.dataBuffers, total)
		}
		name := ""
		if t := m.header.table(3); t.at != 0 {
			if name = map[int64]string{0: "lz4", 1: "zstd"}[t.integer(0, 1, 0)]; name == "" || t.integer(1, 1, 0) != 0 {
				name = "unknown"
			}
		} else if m.version == version4 { // Feather 2 began so, in Arrow 0.17.
			name = strings.ToLower(m.root.lookup(4, "ARROW:experimental_compression"))
		}
		if b.compression = compressions[name]; m.root.err != nil {
			return nil, 0, f.explain(m.root.err, at, "a batch")
		} else if b.compression == nil && name != "" {
			return nil, 0, source.Unsupportedf(f.src, "the batch at %d is compressed with neither LZ4 nor zstd", at)
		}
		return b, int64(256 + len(m.root.data) + 8*len(b.dataBuffers)), nil
	})
}
