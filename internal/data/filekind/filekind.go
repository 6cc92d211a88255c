// Package filekind names bytes by what they hold.
package filekind

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

// All is everything that Of returns.
var All = []string{
	"npy", "txt", "bin",
	"jpg", "png", "gif", "webp", "tif", "bmp", "exr", "jp2", "jxl", "avif", "heic",
	"wav", "flac", "mp3", "ogg", "opus", "m4a", "aac", "aiff",
	"mp4", "mov", "webm", "mkv", "avi",
}

// containers gives the more general kind of those that have one.
var containers = map[string]string{"opus": "ogg", "webm": "mkv", "m4a": "mp4", "mov": "mp4"}

// Fits reports whether bytes of a kind may go by an extension: their own, their
// container's, or "bin".
func Fits(kind, extension string) bool {
	return extension == kind || extension == "bin" || extension == containers[kind]
}

func hasAt(data []byte, off int, magic string) bool {
	return len(data) >= off+len(magic) && string(data[off:off+len(magic)]) == magic
}

// Of returns the usual extension, without its dot, of a file that holds data.
func Of(data []byte) string {
	at := func(off int, magic string) bool { return hasAt(data, off, magic) }
	switch {
	case utf8.Valid(data) && !bytes.ContainsFunc(data, isControl):
		// Text may begin with a magic, but no file of the kinds below is text.
		return "txt"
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
	case at(0, "BM") && at(6, "\x00\x00\x00\x00") && at(15, "\x00\x00\x00") && bytes.IndexByte(bmpHeaderSizes, data[14]) >= 0:
		return "bmp"
	case at(0, "v/1\x01\x02"):
		return "exr"
	case at(0, "\x00\x00\x00\x0cjP  \r\n\x87\n"):
		return "jp2"
	case at(0, "\x00\x00\x00\x0cJXL \r\n\x87\n"):
		return "jxl"
	case (at(0, "RIFF") || at(0, "RIFX") || at(0, "RF64")) && at(8, "WAVE"):
		return "wav"
	case at(0, "RIFF") && at(8, "AVI "):
		return "avi"
	case at(0, "FORM") && (at(8, "AIFF") || at(8, "AIFC")):
		return "aiff"
	case at(0, "OggS\x00") && at(oggFirstPacket, "OpusHead"):
		return "opus"
	case at(0, "OggS\x00"):
		return "ogg"
	case at(0, "\x1a\x45\xdf\xa3") && bytes.Contains(data[:min(len(data), ebmlHeaderRoom)], []byte("webm")):
		return "webm"
	case at(0, "\x1a\x45\xdf\xa3"):
		return "mkv"
	case at(0, "\x00\x00") && at(4, "ftyp"):
		return ofBrand(data[8:])
	case at(0, "\x93NUMPY"):
		return "npy"
	}
	return ofAudio(data)
}

var bmpHeaderSizes = []byte{12, 40, 52, 56, 64, 108, 124}

const (
	// oggFirstPacket follows a page header with one segment.
	oggFirstPacket = 28
	// ebmlHeaderRoom reaches past the DocType of a Matroska file.
	ebmlHeaderRoom = 64
)

// ofBrand tells apart the formats that begin with an ftyp box.
func ofBrand(brand []byte) string {
	switch {
	case hasAt(brand, 0, "avi"):
		return "avif"
	case hasAt(brand, 0, "hei"), hasAt(brand, 0, "mif1"):
		return "heic"
	case hasAt(brand, 0, "M4A "):
		return "m4a"
	case hasAt(brand, 0, "qt  "):
		return "mov"
	}
	return "mp4"
}

func isControl(r rune) bool { return unicode.IsControl(r) && r != '\t' && r != '\r' && r != '\n' }
