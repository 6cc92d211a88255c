// Package mat reads the MAT-files of MATLAB 5 to 7 as groups of their variables, in
// MATLAB's shapes. Version 7.3 is HDF5. The Go modules for MAT-files decode
// every variable into memory as they open a file.
//
// Start at open, which lists the variables. A variable is parsed when it is opened.
package mat

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/children"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/codec"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/stream"
)

// Format is the level 5 MAT-file:
//
//	offset  size  field
//	0       116   text
//	116     8     where the data of objects lie, as a variable with no name
//	124     2     the version, 0x0100
//	126     2     "MI" as a 16-bit word, which gives the byte order
//	128           for each variable a matrix element, or a zlib stream of one in a compressed element
var Format = &formats.Format{Name: "mat", Extensions: []string{".mat"}, Sniff: sniff, Open: open}

const (
	headerSize            = 128
	littleMagic, bigMagic = "\x00\x01IM", "\x01\x00MI"

	maxVariables, maxWarnings = 1 << 20, 8
	// maxPrefix has room for a matrix's class, shape and name.
	maxPrefix = 4096
)

func sniff(_ context.Context, _ formats.Input, head []byte) formats.Match {
	switch {
	case len(head) < headerSize || string(head[124:128]) != littleMagic && string(head[124:128]) != bigMagic:
		if isLevel4(head) {
			return formats.IfNamed
		}
		return formats.No
	case bytes.HasPrefix(head, []byte("MATLAB")):
		return formats.Sure
	}
	return formats.Likely
}

// isLevel4 reports whether head begins as a matrix of version 4 does, with five
// words: a type below 5000, rows, columns, 1 if it is complex, and the length of its name.
func isLevel4(head []byte) bool {
	fits := func(order binary.ByteOrder) bool {
		name := order.Uint32(head[16:])
		return order.Uint32(head) < 5000 && order.Uint32(head[12:]) <= 1 && name > 1 && name <= 64
	}
	return len(head) >= 20 && (fits(binary.LittleEndian) || fits(binary.BigEndian))
}

// A variable is its name and the parts of its matrix element.
type variable struct {
	name  string
	parts cursor
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	head, err := source.Read(ctx, in.File, 0, min(in.File.Size(), headerSize))
	if err != nil {
		return nil, err
	}
	if match := sniff(ctx, in, head); match == formats.IfNamed {
		return nil, source.Unsupportedf(in.File, "it is a MAT-file of version 4, which arrayfs does not read; load it, and save it with -v7 or scipy.io.savemat")
	} else if match == formats.No {
		return nil, source.Unsupportedf(in.File, "it is no MAT-file of version 5 to 7; version 7.3 is the format hdf5")
	}
	variables, warnings, err := list(ctx, env, cursor{in.File, string(head[124:]) == bigMagic, headerSize, math.MaxInt64})
	if err != nil {
		return nil, err
	}
	if len(variables) == 0 && len(warnings) > 0 {
		return nil, warnings[0]
	}
	names := make([]string, len(variables))
	for i, v := range variables {
		names[i] = v.name
	}
	group := children.Named(names, func(ctx context.Context, i int) (formats.Dataset, error) {
		return openMatrix(ctx, env.Runtime, variables[i].parts, 0)
	})
	group.Warnings = warnings
	return group, nil
}

// list finds the variables. One whose name is damaged is left out, with a warning.
func list(ctx context.Context, env *formats.Env, file cursor) (variables []variable, warnings []error, err error) {
	for count := 0; file.at < file.src.Size(); count++ {
		if count == maxVariables {
			return nil, nil, source.Unsupportedf(file.src, "it has more than the limit of %d variables", maxVariables)
		}
		var v variable
		e, err := file.next(ctx)
		if err == nil {
			v, err = describe(ctx, env, &file, e)
		}
		if err != nil && !errors.Is(err, fault.ErrDamaged) {
			return nil, nil, err
		}
		if err == nil && v.name != "" {
			variables = append(variables, v)
		}
		if err = cmp.Or(source.CheckRange(file.src, e.off, e.size), err); err != nil && len(warnings) < maxWarnings {
			warnings = append(warnings, err)
		}
		if e.kind != miMatrix && e.kind != miCompressed { // Nothing shows where the next one starts.
			break
		}
		file.at = e.off + e.size
	}
	return variables, warnings, nil
}

func describe(ctx context.Context, env *formats.Env, file *cursor, e element) (variable, error) {
	switch e.kind {
	case miMatrix:
		m, err := readMatrix(ctx, file.inside(e))
		return variable{m.name, file.inside(e)}, err
	case miCompressed:
		return describeCompressed(ctx, env, file, e)
	}
	return variable{}, source.Damagedf(file.src, e.off-tagSize, "an element of type %d stands where a variable belongs", e.kind)
}

// describeCompressed decodes only as far as the variable's name.
func describeCompressed(ctx context.Context, env *formats.Env, file *cursor, compressed element) (variable, error) {
	stored := source.Section(file.src, compressed.off, min(compressed.size, file.src.Size()-compressed.off))
	prefix, readErr := io.ReadAll(io.LimitReader(stream.NewReader(stream.Zlib, source.NewReader(ctx, stored)), maxPrefix))
	start := cursor{source.Bytes(stored.Name(), prefix), file.big, 0, compressed.size * codec.MaxDeflateRatio}
	e, err := start.next(ctx)
	if err == nil && e.kind != miMatrix {
		err = start.damagedf("a compressed element of type %d stands where a variable belongs", e.kind)
	}
	var m matrix
	if err == nil {
		m, err = readMatrix(ctx, start.inside(e))
	}
	switch {
	case fault.IsTransient(readErr):
		return variable{}, readErr
	case err != nil && readErr != nil:
		return variable{}, fault.Damagedf("%s: a compressed variable: %w", stored.Name(), readErr)
	case err != nil:
		return variable{}, err
	}
	parts := start.inside(e)
	// The stream's length is left open, since writers differ over the last padding.
	// The section lets headers be read without the pass that would measure it.
	content, err := env.Streams.Open(source.Member(stored, m.name, 0, stored.Size()), stream.Zlib, -1)
	parts.src = source.Section(content, 0, parts.end)
	return variable{m.name, parts}, err
}
