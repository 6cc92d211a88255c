// Package webdataset holds WebDataset's conventions for the members of an
// archive: what a field's extension says of its value. It is no format of its own.
package webdataset

import (
	"bytes"
	"context"
	"errors"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/stream"
)

const (
	// maxValue bounds a field that is decoded.
	maxValue = 64 << 20
	// maxDigits bounds an integer, as Python's int does.
	maxDigits = 4300
	// headSize is enough to tell nearly all binary files from text.
	headSize = 512
)

// A Compression is an extension that marks a compressed field.
type Compression struct {
	Suffix string
	Codec  stream.Codec
}

// Compressions is all of them.
var Compressions = [...]Compression{
	{".gz", stream.Gzip}, {".zst", stream.Zstd}, {".bz2", stream.Bzip2}, {".xz", stream.XZ}, {".lz4", stream.LZ4},
}

// SplitCompression returns a field without the extension of its compression, which may be nil.
func SplitCompression(field string) (plain string, c *Compression) {
	for i := range Compressions {
		if plain, ok := strings.CutSuffix(field, Compressions[i].Suffix); ok {
			return plain, &Compressions[i]
		}
	}
	return field, nil
}

type decoder func(data []byte) (value.Value, error)

// decoders go by a field's last extension.
var decoders = map[string]decoder{
	"cls": parseInteger, "cls2": parseInteger, "index": parseInteger, "inx": parseInteger, "id": parseInteger,
	"txt": parseText, "text": parseText, "transcript": parseText,
	"json": value.ParseJSON, "jsn": value.ParseJSON,
	"msg": value.ParseMsgpack, "mp": value.ParseMsgpack,
	"cbor": value.ParseCBOR,
}

func decoderOf(field string) decoder { return decoders[field[strings.LastIndexByte(field, '.')+1:]] }

// HasRule reports whether a field's name says how to decode it.
func HasRule(field string) bool { return decoderOf(field) != nil }

// Decode returns the value of a field, which is nil for JSON's null. A field that
// has no rule, or does not fit it, is text less one final newline, or else bytes.
func Decode(ctx context.Context, field string, content source.Source) (cell formats.Cell, err error) {
	binary := func() formats.Cell { return &formats.Blob{Data: content, Content: "bin"} }
	decode := decoderOf(field)
	if decode == nil && content.Size() > headSize {
		if head, err := source.Read(ctx, content, 0, headSize); err != nil || !beginsAsText(head) {
			return binary(), err
		}
	}
	data, err := source.ReadAll(ctx, content, maxValue)
	if err != nil {
		return nil, err
	}
	if decode != nil {
		switch v, err := decode(data); {
		case err == nil && v == nil:
			return nil, nil
		case err == nil:
			return &formats.Document{Value: v}, nil
		case errors.Is(err, value.ErrTooDeep):
			return nil, source.Unsupportedf(content, "%w", err)
		}
	}
	if !utf8.Valid(data) {
		return binary(), nil
	}
	if line, ok := bytes.CutSuffix(data, []byte("\n")); ok {
		data = bytes.TrimSuffix(line, []byte("\r"))
	}
	return &formats.Document{Value: value.Text(data)}, nil
}

// beginsAsText allows for a character that the end of head cuts.
func beginsAsText(head []byte) bool {
	for cut := range utf8.UTFMax {
		if utf8.Valid(head[:len(head)-cut]) {
			return true
		}
	}
	return false
}

func parseText(data []byte) (value.Value, error) { return value.Text(data), nil }

func parseInteger(data []byte) (value.Value, error) {
	text := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return value.Int(n), nil
	}
	if len(text) <= maxDigits {
		if n, ok := new(big.Int).SetString(text, 10); ok {
			return value.Raw(n.String()), nil
		}
	}
	return nil, fault.Damagedf("%.40q is no integer", text)
}
