// Package lmdb reads an LMDB database as an archive whose files are its keys.
//
// The bindings of LMDB need cgo and a local file, and trust its pages, so the
// tree is walked here. The layout is that of mdb.c in LMDB 0.9.
package lmdb

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/index"
	"github.com/arrayfs/arrayfs/internal/storage/members"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Format is the LMDB format. It does not claim ".mdb", which its lock file has too.
var Format = &formats.Format{Name: "lmdb", Extensions: []string{".lmdb"}, Sniff: sniff, Open: open}

// In the table, Entry.Offset is where a value begins. Summary.Check covers every key and its place.
var indexKind = index.Kind{Name: "lmdb", Version: 1}

// duplicates is the Entry.Method of a key that has several values.
const duplicates = 1

var le = binary.LittleEndian

func sniff(_ context.Context, _ formats.Input, head []byte) formats.Match {
	if isMeta(head) || isOtherMeta(head) {
		return formats.Sure
	}
	return formats.No
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	src := in.File
	x, err := members.Open(ctx, env.Indexes, src, indexKind, func(ctx context.Context, b *members.Builder) error {
		check, err := scan(ctx, src, b.Add)
		if b.SetCheck(check); errors.Is(err, fault.ErrDamaged) {
			b.Damage(err)
			return nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if x.Foreign() {
		// The two ends of a database say little about its keys.
		x.Verify = func(ctx context.Context, _ *members.Table) error {
			check, err := scan(ctx, src, func([]byte, members.Entry, []byte) {})
			if err != nil && !errors.Is(err, fault.ErrDamaged) {
				return err
			} else if check != x.Check {
				return index.Stale(src.Name())
			}
			return nil
		}
	}
	return &formats.Archive{Header: formats.Header{Warnings: x.Warnings()}, Members: x, Read: read}, nil
}

// scan adds the keys in order, and returns a checksum of what it added.
func scan(ctx context.Context, src source.Source, add func(path []byte, e members.Entry, extra []byte)) (check uint32, err error) {
	m, err := latestMeta(ctx, src)
	if err != nil {
		return 0, err
	}
	var place []byte
	w := walker{src: src, pageSize: m.pageSize, pagesLeft: src.Size() / m.pageSize, visit: func(path []byte, e members.Entry) {
		place = le.AppendUint64(le.AppendUint64(append(place[:0], path...), uint64(e.Offset)), uint64(e.Size))
		check, e.ModTime = crc32.Update(check, crc32.IEEETable, place), members.Undated
		add(path, e, nil)
	}}
	err = w.database(ctx, m.main, "")
	if err == nil {
		err = w.damage
	}
	return check, err
}

func read(_ context.Context, file members.File) (source.Source, error) {
	if file.Entry().Method == duplicates {
		return nil, fault.Unsupportedf("%s: this key has several values (MDB_DUPSORT), and a file holds one; read it with an LMDB cursor", file.Name())
	}
	return file.InPlace(), nil
}
