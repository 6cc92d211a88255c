// Package filekind names bytes by what they hold.
package filekind

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

// All is everything that Of returns.
var All = []string{"jpg", "png", "gif", "webp", "tif", "wav", "flac", "mp4", "npy", "txt", "bin"}

// Of returns the usual extension, without its dot, of a file that holds data.
func Of(data []byte) string {
	at := func(off int, magic string) bool {
		return len(data) >= off+len(magic) && string(data[off:off+len(magic)]) == magic
	}
	switch {
	case at(0, "\xff\xd8\xff"):
		return "jpg"
	case at(0, "\x89PNG\r\n\x1a\n"):
		return "png"
	case at(0, "GIF87a"), at(0, "GIF89a"):
		return "gif"
	case at(0, "RIFF") && at(8, "WEBP"):
		return "webp"
	case at(0, "II*\x00"), at(0, "MM\x00*"), at(0, "II+\x00"), at(0, "MM\x00+"):
		return "tif"
	case at(0, "RIFF") && at(8, "WAVE"):
		return "wav"
	case at(0, "fLaC"):
		return "flac"
	case at(0, "\x00\x00") && at(4, "ftyp") && !at(8, "avi") && !at(8, "hei") && !at(8, "mif1"): // AVIF and HEIF share the box.
		return "mp4"
	case at(0, "\x93NUMPY"):
		return "npy"
	case utf8.Valid(data) && !bytes.ContainsFunc(data, isControl):
		return "txt"
	}
	return "bin"
}

func isControl(r rune) bool { return unicode.IsControl(r) && r != '\t' && r != '\r' && r != '\n' }
