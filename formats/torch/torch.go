// Package torch reads what torch.save writes, in the zip format and the one
// before it. Contiguous tensors are served as stored, and nothing is ever run.
package torch

import (
	"bytes"
	"context"
	"errors"
	"io/fs"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/unpickle"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Format is a legacy file, or a zip file whose only folder holds (torch/serialization.py):
//
//	data.pkl   the object; its tensors name their storages by key
//	data/KEY   a storage's items
//	byteorder  "little" or "big"; absent before torch 2.1
//	version    or .data/version
var Format = &formats.Format{
	Name:       "torch",
	Extensions: []string{".pth", ".pt", ".ckpt"},
	Sniff:      sniffLegacy,
	SniffDir:   sniffZipped,
	Open:       open,
}

const (
	pickleName = "data.pkl"
	// binaryMagic is unpickle.LegacyMagic and the end of its pickle, from protocol 2 on.
	binaryMagic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19."
	// magicRoom holds the first pickle in any protocol.
	magicRoom = 32
)

func sniffLegacy(_ context.Context, _ formats.Input, head []byte) formats.Match {
	head = head[:min(len(head), magicRoom)]
	isBinary := bytes.HasPrefix(head, []byte{0x80}) && bytes.Contains(head, []byte(binaryMagic))
	if isBinary || bytes.HasPrefix(head, []byte("L"+unpickle.LegacyMagic+"L")) {
		return formats.Sure
	}
	return formats.No
}

// sniffZipped counts a version that a cut may have taken, since it is written last.
func sniffZipped(ctx context.Context, in formats.Input) formats.Match {
	if !in.Zipped {
		return formats.No
	}
	if _, err := in.Dir.Open(ctx, pickleName); err != nil {
		return formats.No
	}
	for _, name := range []string{"version", ".data/version"} {
		if _, err := in.Dir.Open(ctx, name); !errors.Is(err, fs.ErrNotExist) {
			return formats.Sure
		}
	}
	return formats.No
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	if in.File != nil {
		return unpickle.OpenLegacy(ctx, env.Runtime, in.File)
	}
	pickle, err := in.Dir.Open(ctx, pickleName)
	if err != nil {
		return nil, err
	}
	big, err := isBigEndian(ctx, in.Dir)
	if err != nil {
		return nil, err
	}
	return unpickle.OpenCheckpoint(ctx, env.Runtime, pickle, func(key string) (source.Source, error) {
		storage, err := in.Dir.Open(ctx, "data/"+key)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fault.Damagedf("its storage %.40q is not in the checkpoint", key)
		}
		return storage, err
	}, big)
}

func isBigEndian(ctx context.Context, dir source.Dir) (bool, error) {
	file, err := dir.Open(ctx, "byteorder")
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fault.ErrDamaged) {
		return false, nil // It is written before the storages, so a cut that took it left none.
	}
	if err != nil {
		return false, err
	}
	order, err := source.ReadAll(ctx, file, int64(len("little")))
	if err == nil && string(order) != "little" && string(order) != "big" {
		err = source.Damagedf(file, 0, "%q is no byte order", order)
	}
	return string(order) == "big", err
}
